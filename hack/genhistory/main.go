// Genhistory writes gates.yaml and apis.yaml of internal/history.
//
// It needs root, because it runs real API servers in private namespaces:
//
//	go run ./hack/genhistory -binaries "$(hack/install.sh dir)/k8s" -documents DIR
//
// DIR holds two kinds of document:
//
//   - feature-gates/*.md, from the Kubernetes website's
//     content/en/docs/reference/command-line-tools-reference.
//   - 1.N/*.go, for each minor without binaries and each from 1.34 on: that release's
//     kube_features.go files and client-go's known_features.go, under any names. The Go
//     modules k8s.io/kubernetes, k8s.io/apiserver and their siblings have them.
//
// Binaries win, and the differences are printed. Only the source says which gates
// need others, and which stand for what Kubernetes did before they came.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
)

// The minors that the data covers.
const (
	oldest minor = 24
	newest minor = 37
)

func main() {
	binaries := flag.String("binaries", "", "`directory` that holds VERSION/bin/kube-apiserver")
	documents := flag.String("documents", "", "`directory` that holds feature-gates/*.md and 1.N/*.go")
	script := flag.String("lab", "hack/lab.sh", "`script` that starts an API server")
	out := flag.String("out", "internal/history", "`directory` to write to")
	flag.Parse()
	log.SetFlags(0)
	if *binaries == "" || *documents == "" {
		log.Fatal("genhistory: -binaries and -documents are required")
	}
	if err := run(*binaries, *documents, *script, *out); err != nil {
		log.Fatal("genhistory: ", err)
	}
}

func run(binaries, documents, script, out string) error {
	pages, err := readPages(filepath.Join(documents, "feature-gates"))
	if err != nil {
		return err
	}
	h := history{primordial: {gates: gates{}}}
	for m := oldest; m <= newest; m++ {
		sources, err := readSources(filepath.Join(documents, m.String()))
		if err != nil {
			return err
		}
		declared := declaredGates(sources, m)
		maps.Copy(h[primordial].gates, declaredGates(sources, primordial))
		installed, err := filepath.Glob(filepath.Join(binaries, m.String()+".*"))
		if err != nil {
			return err
		}
		if len(installed) == 0 {
			if len(declared) == 0 {
				return fmt.Errorf("%s has neither binaries in %s nor sources in %s", m, binaries, documents)
			}
			h[m] = release{gates: declared}
			continue
		}
		log.Print("measuring ", filepath.Base(installed[0]))
		if h[m], err = measure(server{script, installed[0]}, pages.at(m)); err != nil {
			return fmt.Errorf("%s: %w", m, err)
		}
		if len(declared) > 0 {
			h[m].gates.complete(declared)
			logDifferences(h[m].gates, declared)
		}
	}
	return errors.Join(
		os.WriteFile(filepath.Join(out, "gates.yaml"), []byte(h.gatesFile()), 0o644),
		os.WriteFile(filepath.Join(out, "apis.yaml"), []byte(h.apisFile()), 0o644))
}

// logDifferences shows how far sources can be trusted for the other minors.
func logDifferences(measured, declared gates) {
	for _, name := range sortedKeys(measured, declared) {
		if measured[name] != declared[name] {
			log.Printf("  %s: binary has {%s}, source has {%s}", name, measured[name], declared[name])
		}
	}
}
