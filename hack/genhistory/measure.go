package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	metricLine = regexp.MustCompile(`(?m)^kubernetes_feature_enabled\{name="(\w+)",stage="([\w-]*)"\} ([01])$`)
	helpLine   = regexp.MustCompile(`(\w+)=true\|false \(([\w-]+) - default=(true|false)\)`)
)

// parseGates reads the lines of a text that match metricLine or helpLine.
func parseGates(line *regexp.Regexp, text string) gates {
	found := gates{}
	for _, match := range line.FindAllStringSubmatch(text, -1) {
		found.set(match[1], state{stage: match[2], on: match[3] == "1" || match[3] == "true"})
	}
	return found
}

// measure reads a release. The documented gates are used only if it has no metric for them.
func measure(s server, documented gates) (release, error) {
	var r release
	err := s.serve(func(get getter) error {
		metrics, err := get("/metrics")
		if err != nil {
			return err
		}
		r.gates = parseGates(metricLine, string(metrics))
		r.kinds, err = discover(get)
		return err
	})
	if err != nil {
		return r, err
	}
	if len(r.gates) == 0 {
		if r.gates, err = candidates(s, documented); err != nil {
			return r, err
		}
	}
	return r, probe(s, r.gates)
}

// candidates returns the gates in --help, and as GA or deprecated every other documented one.
func candidates(s server, documented gates) (gates, error) {
	help, err := s.try("--help")
	if err != nil {
		return nil, err
	}
	found := parseGates(helpLine, help)
	for name, gate := range documented {
		if _, listed := found[name]; !listed {
			if !gate.hidden() {
				gate.stage = "ga"
			}
			found[name] = gate
		}
	}
	return found, nil
}

// probe sets each GA and deprecated gate against its default, to mark
// the locked ones and delete those that the server does not know.
func probe(s server, found gates) error {
	for name, gate := range found {
		if !gate.hidden() {
			continue
		}
		out, err := s.try(fmt.Sprintf("--feature-gates=%s=%t", name, !gate.on))
		switch {
		case err != nil:
			return err
		case strings.Contains(out, "unrecognized feature gate"):
			delete(found, name)
		case strings.Contains(out, "feature is locked to"):
			gate.locked = true
			found[name] = gate
		}
	}
	return nil
}

// discovery has the fields used of both APIGroupList and APIResourceList.
type discovery struct {
	Groups []struct {
		Versions []struct{ GroupVersion string }
	}
	GroupVersion string
	Resources    []struct {
		Name, Kind string
		Verbs      []string
	}
}

func (get getter) discovery(path string) (discovery, error) {
	var d discovery
	body, err := get(path)
	if err == nil {
		err = json.Unmarshal(body, &d)
	}
	return d, err
}

// discover returns the kinds that can be created and read back, as a manifest's are.
func discover(get getter) (map[string]bool, error) {
	root, err := get.discovery("/apis")
	if err != nil {
		return nil, err
	}
	paths := []string{"/api/v1"}
	for _, group := range root.Groups {
		for _, version := range group.Versions {
			paths = append(paths, "/apis/"+version.GroupVersion)
		}
	}
	kinds := map[string]bool{}
	for _, path := range paths {
		list, err := get.discovery(path)
		if err != nil {
			return nil, err
		}
		for _, r := range list.Resources {
			if !strings.Contains(r.Name, "/") && slices.Contains(r.Verbs, "create") && slices.Contains(r.Verbs, "get") {
				kinds[list.GroupVersion+" "+r.Kind] = true
			}
		}
	}
	return kinds, nil
}
