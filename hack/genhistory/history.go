package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// minor is the N of Kubernetes 1.N.
type minor int

func (m minor) String() string { return fmt.Sprintf("1.%d", int(m)) }

// parseMinor reads "1.N" or "1.N.P".
func parseMinor(text string) (minor, error) {
	var n int
	if _, err := fmt.Sscanf(text, "1.%d", &n); err != nil {
		return 0, fmt.Errorf("version %q: %w", text, err)
	}
	return minor(n), nil
}

// state is a gate in one minor. The zero state means that it is unknown there.
type state struct {
	stage      string
	on, locked bool
	// needs lists the gates that must be on with it.
	needs string
}

func (s state) String() string {
	text := fmt.Sprintf("stage: %s, default: %t", s.stage, s.on)
	if s.locked {
		text += ", locked: true"
	}
	if s.needs != "" {
		text += ", needs: [" + s.needs + "]"
	}
	return text
}

// hidden reports whether --help leaves the gate out.
func (s state) hidden() bool { return s.stage == "ga" || s.stage == "deprecated" }

type gates map[string]state

// set records a gate, whichever source's word for the stage it is given.
// It ignores pre-alpha gates and the two that only switch others.
func (g gates) set(name string, s state) {
	switch s.stage = strings.ToLower(s.stage); s.stage {
	case "", "stable":
		s.stage = "ga"
	case "pre-alpha", "prealpha":
		return
	}
	if name != "AllAlpha" && name != "AllBeta" {
		g[name] = s
	}
}

// complete adds what a server does not tell.
func (g gates) complete(declared gates) {
	for name, s := range g {
		s.needs = declared[name].needs
		g[name] = s
	}
}

// release is what is known of one minor.
type release struct {
	gates gates
	// kinds holds "APIVERSION KIND". It is nil unless the minor was measured.
	kinds map[string]bool
}

// history has a release for each minor. That of primordial holds the gates that the
// source dates to 1.0, which is its way to say what Kubernetes did before a gate came.
type history map[minor]release

const primordial minor = 0

func (h history) measured() []minor {
	return slices.DeleteFunc(sortedKeys(h), func(m minor) bool { return h[m].kinds == nil })
}

// span is a run of minors in which a gate does not change.
type span struct {
	from, to minor
	state    state
}

func (h history) spans(gate string) []span {
	var spans []span
	for m := oldest; m <= newest; m++ {
		s, known := h[m].gates[gate]
		if last := len(spans) - 1; last >= 0 && spans[last].to == m-1 && spans[last].state == s {
			spans[last].to = m
		} else if known {
			spans = append(spans, span{m, m, s})
		}
	}
	return spans
}

// sortedKeys returns the keys that are in any of the maps.
func sortedKeys[M ~map[K]V, K ~int | ~string, V any](all ...M) []K {
	var keys []K
	for _, m := range all {
		keys = slices.AppendSeq(keys, maps.Keys(m))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
