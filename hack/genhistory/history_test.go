package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"strings"
	"testing"
)

const source = `package features
const Constant featuregate.Feature = "Gate"
var specs = map[featuregate.Feature]featuregate.VersionedSpecs{
	other.Plain: {
		{Version: version.MustParse("1.0"), Default: true, PreRelease: featuregate.Deprecated},
	},
	Undated: {Default: true, PreRelease: featuregate.Beta},
	Constant: {
		{Version: version.MustParse("1.25"), Default: true, PreRelease: featuregate.Beta},
		{Version: version.MustParse("1.37"), Default: true, PreRelease: featuregate.GA, LockToDefault: true},
	},
}
var dependencies = map[featuregate.Feature][]featuregate.Feature{other.Plain: {Constant}, Constant: {}}`

const metrics = `kubernetes_feature_enabled{name="Gate",stage="BETA"} 1
kubernetes_feature_enabled{name="Stable",stage=""} 1
kubernetes_feature_enabled{name="Early",stage="PRE-ALPHA"} 0
kubernetes_feature_enabled{name="AllBeta",stage="BETA"} 0
`

func TestFiles(t *testing.T) {
	file, err := parser.ParseFile(token.NewFileSet(), "", source, 0)
	if err != nil {
		t.Fatal(err)
	}
	const contradicted = "flowcontrol.apiserver.k8s.io/v1beta2 FlowSchema"
	h := history{
		primordial: {gates: declaredGates([]*ast.File{file}, primordial)},
		24:         {parseGates(helpLine, "Gate=true|false (ALPHA - default=false)"), map[string]bool{"v1 Pod": true, contradicted: true}},
		25:         {parseGates(metricLine, metrics), map[string]bool{"v1 Pod": true, "v1 New": true}},
		26:         {gates: declaredGates([]*ast.File{file}, 26)},
		37:         {gates: declaredGates([]*ast.File{file}, 37)},
	}

	want := gatesHeader + `versions: "1.24..1.37"
measured: ["1.24", "1.25"]
onBefore: [Plain]
gates:
  Gate: [{versions: "1.24..1.24", stage: alpha, default: false}, {versions: "1.25..1.26", stage: beta, default: true}, {versions: "1.37..", stage: ga, default: true, locked: true}]
  Plain: [{versions: "1.26..1.26", stage: deprecated, default: true, needs: [Gate]}, {versions: "1.37..", stage: deprecated, default: true, needs: [Gate]}]
  Stable: [{versions: "1.25..1.25", stage: ga, default: true}]
  Undated: [{versions: "1.26..1.26", stage: beta, default: true}, {versions: "1.37..", stage: beta, default: true}]
`
	if got := h.gatesFile(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	for _, line := range []string{`"v1 Pod": ""`, `"v1 New": "1.25.."`, `"extensions/v1beta1 Ingress": "..1.21"`, contradicted + `": "..1.24"`} {
		if !strings.Contains(h.apisFile(), line+"\n") {
			t.Errorf("apis.yaml lacks %s", line)
		}
	}
}
