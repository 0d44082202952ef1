package catalog_test

import (
	"testing"

	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

// fatal lists the programs without which kube-proxy breaks.
func fatal(c *catalog.Catalog, minor int, mode string) []string {
	var names []string
	for _, need := range c.Instance(c.Component("kube-proxy"), kubever.Minor(minor), nil).NeedsIn(mode) {
		if need.Kind == catalog.Program && need.Severity.Level() == "error" && need.Feature == "" {
			names = append(names, need.Name())
		}
	}
	return names
}

func TestKubeProxy(t *testing.T) {
	c := Must(catalog.Load())
	Equal(t, fatal(c, 31, "iptables"), []string{"iptables", "iptables-restore", "conntrack"})
	Equal(t, fatal(c, 31, "nftables"), []string{"conntrack", "nft"})
	Equal(t, fatal(c, 32, "nftables"), []string{"nft"})
	Equal(t, fatal(c, 99, "ipvs"), []string{"iptables", "iptables-restore", "ipset"})
	Contains(t, c.Instance(c.Component("kube-proxy"), kubever.Minor(99), nil).Remark, "newer than the catalog")
}

func TestUsersTagSchemeWins(t *testing.T) {
	const image = "registry:5000/cloud-provider-gcp/cloud-controller-manager:v32.1.0@sha256:1"
	Equal(t, Must(catalog.Load()).KubernetesVersion(image), kubever.Minor(32))
	own := TempFile(t, "c.yaml", "schemaVersion: 1\ntagSchemes: [{name: fork, images: '*-manager', scheme: Own}]")
	Equal(t, Must(catalog.Load(own)).KubernetesVersion(image), kubever.Version{})
}

func TestEveryNeedIsExplained(t *testing.T) {
	for _, component := range Must(catalog.Load()).Components {
		for _, need := range component.Needs {
			if need.Why == "" || need.Without == "" || need.Source == "" {
				t.Errorf("%s: %s lacks why, without or source", component.Name, need.Name())
			}
		}
	}
}

const version1File = `schemaVersion: 1
components:
  - Name: Kube-Proxy
    needs:
      - {name: conntrack, severity: Warning}
      - {name: [ethtool, tc or ip], modes: NFTables, versions: 1.30}
`

func TestVersion1FileExtends(t *testing.T) {
	for form, content := range AsSaved(version1File) {
		t.Run(form, func(t *testing.T) {
			c := Must(catalog.Load(TempFile(t, "c.yaml", content)))
			Equal(t, fatal(c, 30, "nftables"), []string{"nft", "ethtool", "tc"})
			Equal(t, fatal(c, 31, "nftables"), []string{"nft"})
		})
	}
	replaced := Must(catalog.Load(TempFile(t, "c.yaml", "schemaVersion: 1\ncomponents: [{name: kube-proxy, replace: true, needs: [{name: a}]}]")))
	Equal(t, fatal(replaced, 31, ""), []string{"a"})
}

var badEntries = map[string]string{
	"components:\n- {name: a, needs: [{name: b, kind: lib}]}":     `line 3: "lib" is not one of`,
	"components:\n- {name: a, needs: [{name: b, versions: new}]}": `line 3: "new" is not a range`,
	"components:\n- {name: a, needs: [{name: b, modes: fast}]}":   `line 3: a: need b names mode "fast"`,
	"components:\n- {name: a, needs: [{why: b}]}":                 "line 3: a: a need has no name",
	"components:\n- {name: a, needs: [{name: b, kind: plugin}]}":  `"of"`,
	"components:\n- {name: a, need: []}":                          `line 3: unknown key "need"`,
	"components:\n- {summary: a}":                                 "needs a name",
	"tagSchemes:\n- {name: a, images: b, scheme: odd}":            `line 3: "odd" is not one of`,
	"tagSchemes:\n- {name: a, images: b}":                         "line 3: a: give images and a scheme",
	"components:\n- {name: a, needs: [{name: b, loadedBy: c}]}":   `"loadedBy"`,
	"components:\n-\n":                         "empty",
	"tools:\n- {name: a, versionPattern: '('}": "regular expression",
}

func TestBadFiles(t *testing.T) {
	for content, cause := range badEntries {
		_, err := catalog.Load(TempFile(t, "c.yaml", "schemaVersion: 1\n"+content))
		ErrorContains(t, err, "c.yaml", cause)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(version1File)
	for content := range badEntries {
		f.Add("schemaVersion: 1\n" + content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		c, err := catalog.Load(TempFile(t, "c.yaml", content))
		for i := 0; err == nil && i < len(c.Components); i++ {
			for _, need := range c.Instance(c.Components[i], kubever.Version{}, nil).NeedsIn("") {
				if need.Name() == "" {
					t.Error("a need has no name")
				}
			}
		}
	})
}
