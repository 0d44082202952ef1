package history_test

import (
	"slices"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/internal/history"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
	"github.com/kubeneeds/kubeneeds/internal/yamlfile"
)

func TestEachVersionStartsWithItsDefaults(t *testing.T) {
	for minor := 24; minor <= history.Newest().Minor; minor++ {
		Equal(t, history.Faults(nil, kubever.Minor(minor)), nil)
	}
}

func TestFieldsComeAfterTheGatesThatTheyAreWithin(t *testing.T) {
	earlier := []string{""}
	for _, field := range history.Fields() {
		if !history.At(field.Gate, history.Newest()).Known || !slices.Contains(earlier, field.Within) {
			t.Errorf("%s is not known, or comes before %q", field.Gate, field.Within)
		}
		earlier = append(earlier, field.Gate)
	}
}

func TestUses(t *testing.T) {
	for spec, want := range map[string][]string{
		"{hostNetwork: true}":                                                 nil,
		"{hostNetwork: true, hostUsers: true}":                                {"hostUsers", "hostUsers"},
		"{hostNetwork: True, hostUsers: no}":                                  {"hostUsers", "hostUsers", "hostNetwork", "hostNetwork"},
		"{dnsConfig: {searches: [a.b., ., _c]}}":                              {"dnsConfig.searches[1]", "dnsConfig.searches[2]"},
		"{containers: [{env: [{name: A_b-c.1}, {name: 1A}, {name: 'a:b'}]}]}": {"containers[0].env[1].name", "containers[0].env[2].name"},
	} {
		var document yaml.Node
		Check(yaml.Unmarshal([]byte(spec), &document))
		var paths []string
		for _, field := range history.Fields() {
			for _, use := range field.Uses(document.Content[0], yamlfile.Field) {
				paths = append(paths, use.Path)
			}
		}
		Equal(t, paths, want)
	}
}
