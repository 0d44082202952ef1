package fleet_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/kubeneeds/kubeneeds/internal/fleet"
	"github.com/kubeneeds/kubeneeds/internal/render"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

func results(n int) []fleet.Result {
	return FleetResults(n, func(node string, output []byte) fleet.Result { return fleet.Result{Node: node, Output: output} })
}

func TestMerge(t *testing.T) {
	all := append(results(20), fleet.Result{Node: "down", Err: errors.New("it is not ready")}, fleet.Result{Node: "odd", Output: []byte("exec format error")})
	var text strings.Builder
	Check(render.Text(&text, fleet.Merge(all), render.Options{Verbose: true}))
	Contains(t, text.String(), "nodes (22)", "6.1.0; but 5.4.0 on node n7", "only node n7", "in pod a/b", "all but node down, node odd", "exec format error", "2 errors, 2 unknowns")
	Equal(t, strings.Count(text.String(), "note: "), 1)
}

func BenchmarkMerge5000Nodes(b *testing.B) {
	all := results(5000)
	for b.Loop() {
		Check(render.HTML(io.Discard, fleet.Merge(all), render.Options{}))
	}
}
