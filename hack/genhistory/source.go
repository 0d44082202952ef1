package main

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strings"
)

func readSources(dir string) ([]*ast.File, error) {
	paths, _ := filepath.Glob(filepath.Join(dir, "*.go"))
	var files []*ast.File
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

// declaredGates reads map entries from a gate's constant to one spec, a list of them,
// or a list of the gates that it needs. Gates are named by the constant's value,
// which is not always its name.
func declaredGates(files []*ast.File, m minor) gates {
	names, states, needs := map[string]string{}, map[string]state{}, map[string][]string{}
	for _, file := range files {
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.ValueSpec:
				if len(node.Values) == 1 {
					names[node.Names[0].Name] = word(node.Values[0])
				}
			case *ast.KeyValueExpr:
				if specs, ok := node.Value.(*ast.CompositeLit); ok {
					for _, spec := range append([]ast.Expr{specs}, specs.Elts...) {
						if s, ok := specState(spec, m); ok {
							states[word(node.Key)] = s
						} else if need := word(spec); need != "" {
							needs[word(node.Key)] = append(needs[word(node.Key)], need)
						}
					}
				}
			}
		}
	}
	found := gates{}
	for constant, s := range states {
		var needed []string
		for _, need := range needs[constant] {
			needed = append(needed, cmp.Or(names[need], need))
		}
		s.needs = strings.Join(needed, ", ")
		found.set(cmp.Or(names[constant], constant), s)
	}
	return found
}

// specState reads a FeatureSpec literal, if expr is one that has taken effect by m.
func specState(expr ast.Expr, m minor) (state, bool) {
	spec, ok := expr.(*ast.CompositeLit)
	if !ok {
		return state{}, false
	}
	fields := map[string]string{}
	for _, element := range spec.Elts {
		if field, ok := element.(*ast.KeyValueExpr); ok {
			fields[word(field.Key)] = word(field.Value)
		}
	}
	// An absent version is zero. By default a server stays compatible with the minor before.
	from, _ := parseMinor(fields["Version"])
	compatible, _ := parseMinor(fields["MinCompatibilityVersion"])
	s := state{stage: fields["PreRelease"], on: fields["Default"] == "true", locked: fields["LockToDefault"] == "true"}
	if m == primordial {
		return s, fields["Version"] == "1.0"
	}
	return s, s.stage != "" && from <= m && compatible < m
}

// word returns the x of x, pkg.x, "x" and f("x"), and otherwise "".
func word(expr ast.Expr) string {
	switch expr := expr.(type) {
	case *ast.Ident:
		return expr.Name
	case *ast.SelectorExpr:
		return expr.Sel.Name
	case *ast.BasicLit:
		return strings.Trim(expr.Value, `"`)
	case *ast.CallExpr:
		if len(expr.Args) == 1 {
			return word(expr.Args[0])
		}
	}
	return ""
}
