package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// lookedUp returns the programs that a command only looks for.
func lookedUp(words []string) []string {
	if len(words) < 2 {
		return nil
	}
	switch name := words[0]; {
	case name == "command" && strings.EqualFold(words[1], "-v"), name == "type", name == "which", name == "hash":
		return slices.DeleteFunc(slices.Clone(words[1:]), func(word string) bool { return strings.HasPrefix(word, "-") })
	case (name == "[" || name == "test") && len(words) > 2 && words[1] == "-x":
		return words[2:3]
	}
	return nil
}

func (w *walker) call(c *syntax.CallExpr, certainty Certainty) {
	if len(c.Args) == 0 {
		for _, assign := range c.Assigns {
			w.assign(assign, certainty)
		}
		return
	}
	var vars []string
	for _, assign := range c.Assigns {
		vars = append(vars, assign.Name.Value+"="+w.word(assign.Value, certainty))
	}
	words := w.words(c.Args, certainty)
	for _, name := range lookedUp(words) {
		w.probe(name)
	}
	if len(words) > 0 && w.functions[words[0]] != nil {
		w.callFunction(words, certainty)
		return
	}
	for len(words) > 1 && (words[0] == "exec" || words[0] == "command") && lookedUp(words) == nil {
		words = words[1:]
		if words[0] == "-a" && len(words) > 2 {
			words = words[2:]
		} else if strings.HasPrefix(words[0], "-") {
			words = words[1:]
		}
	}
	switch {
	case len(words) == 0:
	case words[0] == "echo" || words[0] == "printf":
		w.noteOutput(strings.ReplaceAll(words[len(words)-1], `\n`, "\n"), c.Pos())
	case slices.Contains(builtins, words[0]):
		w.builtin(words, certainty)
	default:
		w.record(words, c, certainty, vars)
	}
}

func (w *walker) record(words []string, c *syntax.CallExpr, certainty Certainty, vars []string) {
	name, preparation := words[0], w.preparationOf(words[0])
	switch {
	case w.probed[name] || w.probed[path.Base(name)]:
		certainty = Guarded
	case w.blind || w.mentioned[name] || preparation != Untouched:
		certainty = max(certainty, Sometimes)
	}
	w.commands = append(w.commands, Command{
		Words: words, Line: int(c.Pos().Line()), Certainty: certainty, Preparation: preparation,
		Vars: append(w.environment(), vars...), Dir: w.dir,
	})
	w.noteEffects(words)
}

func (w *walker) callFunction(words []string, certainty Certainty) {
	if name := words[0]; !w.active[name] {
		args := w.Args
		w.active[name], w.Args = true, words[1:]
		w.statement(w.functions[name], certainty)
		w.active[name], w.Args = false, args
	}
}
