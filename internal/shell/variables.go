package shell

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// declare handles export, local and their kin.
func (w *walker) declare(c *syntax.DeclClause, certainty Certainty) {
	exports := c.Variant.Value == "export"
	for _, assign := range c.Args {
		if assign.Name != nil {
			w.assign(assign, certainty)
			w.exported[assign.Name.Value] = w.exported[assign.Name.Value] || exports
		} else if option := w.word(assign.Value, certainty); strings.HasPrefix(option, "-") {
			exports = exports || strings.Contains(option, "x")
		} else if name, value, ok := strings.Cut(option, "="); ok {
			w.set(name, value, certainty)
			w.exported[name] = w.exported[name] || exports
		}
	}
}

func (w *walker) assign(a *syntax.Assign, certainty Certainty) {
	if a.Name == nil || a.Naked {
		return
	}
	name, value := a.Name.Value, w.word(a.Value, certainty)
	switch {
	case a.Array != nil || a.Index != nil:
		value = Opaque
	case a.Append:
		value = w.variable(name) + value
	}
	w.set(name, value, certainty)
}

func (w *walker) set(name, value string, certainty Certainty) {
	// A search path that only grows is safe to take; any other value that is
	// set in a branch is one of several.
	isSearchPath := strings.HasSuffix(name, "PATH") && strings.Contains(value, w.variable(name))
	const longestValue = 16 << 10
	if certainty != Always && !isSearchPath || len(value) > longestValue {
		value = Opaque
	}
	w.vars[name] = value
}

// environment returns the variables that the script has set and that its commands inherit.
func (w *walker) environment() []string {
	var pairs []string
	if w.spend(len(w.vars)) {
		for _, name := range slices.Sorted(maps.Keys(w.vars)) {
			if w.exported[name] || w.exportsAll || w.blind || w.Getenv(name) != "" {
				pairs = append(pairs, name+"="+w.vars[name])
				w.spend(len(w.vars[name]) / 16)
			}
		}
	}
	return pairs
}

func (w *walker) variable(name string) string {
	if n, err := strconv.Atoi(name); err == nil && n >= 1 && n <= len(w.Args) {
		return w.Args[n-1]
	}
	if name == "0" && w.Name != "" {
		return w.Name
	}
	if value, ok := w.vars[name]; ok {
		return value
	}
	// A pod can set any variable, but hardly the search paths.
	if name == "PATH" || name == "LD_LIBRARY_PATH" {
		return w.Getenv(name)
	}
	return Opaque
}

// isUnset reports whether neither the script nor its environment gives a variable a value.
func (w *walker) isUnset(name string) bool {
	_, assigned := w.vars[name]
	return !assigned && !w.blind && syntax.ValidName(name) && w.Getenv(name) == ""
}
