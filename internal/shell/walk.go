package shell

import (
	"maps"
	"path"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

type walker struct {
	Script
	commands []Command
	vars     map[string]string
	// exported holds the variables that the script has exported; exportsAll is "set -a".
	exported   map[string]bool
	exportsAll bool
	dir        string
	functions  map[string]*syntax.Stmt
	// active holds the functions and files that are being walked.
	active map[string]bool
	// probed holds the names that the script has looked for.
	probed map[string]bool
	// mentioned holds earlier arguments; the script may have made such a file.
	mentioned map[string]bool
	// prepared holds the paths, and the names of packages, that it is known to have made.
	prepared map[string]Preparation
	// blind is set once unknown code may have defined functions or installed programs.
	blind bool
	// steps is the work that is left.
	steps int
}

func (w *walker) statements(list []*syntax.Stmt, certainty Certainty) {
	for _, statement := range list {
		w.statement(statement, certainty)
		if ends(statement) {
			return
		}
	}
}

func (w *walker) statement(s *syntax.Stmt, certainty Certainty) {
	w.steps--
	if s == nil || w.steps < 0 {
		return
	}
	branch := max(certainty, Sometimes)
	for _, redirect := range s.Redirs {
		if file := w.word(redirect.Word, certainty); redirect.Op == syntax.RdrOut || redirect.Op == syntax.AppOut {
			w.prepare(file, Created)
		}
		if redirect.Hdoc != nil && firstWord(s) == "cat" {
			w.noteOutput(w.parts(redirect.Hdoc.Parts, Guarded, unescapeQuoted), s.Pos())
		}
	}
	switch c := s.Cmd.(type) {
	case *syntax.CallExpr:
		w.call(c, certainty)
	case *syntax.DeclClause:
		w.declare(c, certainty)
	case *syntax.FuncDecl:
		if c.Name != nil {
			w.functions[c.Name.Value] = c.Body
		}
	case *syntax.Block:
		w.statements(c.Stmts, certainty)
	case *syntax.Subshell:
		w.subshell(c.Stmts, certainty)
	case *syntax.TimeClause:
		w.statement(c.Stmt, certainty)
	case *syntax.BinaryCmd:
		w.binary(c, certainty)
	case *syntax.IfClause:
		if len(c.Cond) == 1 && c.Cond[0].Negated && slices.ContainsFunc(c.Then, fails) {
			w.demand(c.Cond[0], certainty)
		}
		for ; c != nil; c = c.Else {
			w.statements(c.Cond, branch)
			w.statements(c.Then, branch)
		}
	case *syntax.WhileClause:
		w.statements(c.Cond, branch)
		w.statements(c.Do, branch)
	case *syntax.ForClause:
		if loop, ok := c.Loop.(*syntax.WordIter); ok {
			w.words(loop.Items, certainty)
			w.vars[loop.Name.Value] = Opaque
		}
		w.statements(c.Do, branch)
	case *syntax.CaseClause:
		w.word(c.Word, certainty)
		for _, item := range c.Items {
			w.statements(item.Stmts, branch)
		}
	case *syntax.TestClause:
		syntax.Walk(c, func(node syntax.Node) bool {
			if word, ok := node.(*syntax.Word); ok {
				w.probe(w.word(word, branch))
				return false
			}
			return true
		})
	}
}

func (w *walker) subshell(list []*syntax.Stmt, certainty Certainty) {
	if w.spend(len(w.vars)) {
		vars, dir := maps.Clone(w.vars), w.dir
		w.statements(list, certainty)
		w.vars, w.dir = vars, dir
	}
}

// spend counts the handling of some bytes or variables, and reports whether work is left.
func (w *walker) spend(items int) bool {
	const itemsPerStep = 16
	w.steps -= items / itemsPerStep
	return w.steps >= 0
}

func (w *walker) binary(c *syntax.BinaryCmd, certainty Certainty) {
	left, right := certainty, max(certainty, Sometimes)
	switch {
	case c.Op == syntax.Pipe || c.Op == syntax.PipeAll:
		right = certainty
	case c.Op == syntax.OrStmt && fails(c.Y):
		w.demand(c.X, certainty)
	case c.Op == syntax.OrStmt:
		left = right
	case !isTest(c.X):
		right = certainty // "a && b" as a sequence
	}
	w.statement(c.X, left)
	w.statement(c.Y, right)
}

// demand handles a look-up whose failure ends the script: that is a need.
func (w *walker) demand(s *syntax.Stmt, certainty Certainty) {
	if c, ok := s.Cmd.(*syntax.CallExpr); ok {
		for _, name := range lookedUp(w.words(c.Args, Guarded)) {
			w.record([]string{name}, c, certainty, nil)
		}
	}
}

func (w *walker) probe(name string) { w.probed[name], w.probed[path.Base(name)] = true, true }

func firstWord(s *syntax.Stmt) string {
	if c, ok := s.Cmd.(*syntax.CallExpr); ok && len(c.Args) > 0 {
		return c.Args[0].Lit()
	}
	return ""
}

func isTest(s *syntax.Stmt) bool {
	_, isCall := s.Cmd.(*syntax.CallExpr)
	return !isCall || s.Negated || slices.Contains([]string{"[", "test", "command", "type", "which", "hash", "grep", ""}, firstWord(s))
}

// ends reports whether nothing after the statement runs.
func ends(s *syntax.Stmt) bool {
	switch name := firstWord(s); {
	case s.Background:
		return false
	case name == "exec":
		// With no words, as "$@" can have, exec only redirects.
		args := s.Cmd.(*syntax.CallExpr).Args
		return len(args) > 1 && args[1].Lit() != ""
	default:
		return name == "exit" || name == "return"
	}
}

// fails reports whether the statement gives up with a failure.
func fails(s *syntax.Stmt) bool {
	switch c := s.Cmd.(type) {
	case *syntax.Block:
		return slices.ContainsFunc(c.Stmts, fails)
	case *syntax.CallExpr:
		name := firstWord(s)
		return name == "exit" && (len(c.Args) < 2 || c.Args[1].Lit() != "0") || name == "die" || name == "fatal" || name == "fail"
	}
	return false
}
