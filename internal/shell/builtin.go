package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var builtins = strings.Fields(`: . [ alias bg bind break builtin caller cd chdir command compgen complete compopt continue declare dirs disown
	echo enable eval exec exit export false fc fg getopts hash help history jobs kill let local logout mapfile popd printf pushd pwd
	read readarray readonly return set shift shopt source suspend test times trap true type typeset ulimit umask unalias unset wait`)

func (w *walker) builtin(words []string, certainty Certainty) {
	name, args := words[0], words[1:]
	switch {
	case name == "shift":
		w.Args = w.Args[min(1, len(w.Args)):]
		if certainty != Always || len(args) > 0 {
			w.Args = nil
		}
	case name == "cd" || name == "chdir" || name == "pushd" || name == "popd":
		w.changeDir(args, certainty)
	case len(args) == 0:
	case name == "set" && (slices.Contains(args, "allexport") || strings.HasPrefix(args[0], "-") && strings.Contains(args[0], "a")):
		w.exportsAll = true
	case name == "unset" && certainty == Always:
		for _, variable := range args {
			w.vars[variable] = ""
		}
	case name == "alias":
		for _, definition := range args {
			alias, _, _ := strings.Cut(definition, "=")
			w.functions[alias] = &syntax.Stmt{}
		}
	case name == "set" && (slices.Contains(args, "--") || !strings.ContainsAny(args[0][:min(1, len(args[0]))], "-+")):
		w.Args = args[slices.Index(args, "--")+1:]
		if certainty != Always {
			w.Args = nil
		}
	case name == "read" || name == "getopts":
		for _, variable := range args {
			w.vars[variable] = Opaque
		}
	case name == "[" || name == "test":
		for _, argument := range args {
			if path.IsAbs(argument) {
				w.probe(argument)
			}
		}
	case name == "trap":
		// The first word is code only if a signal follows; "-" restores the default.
		args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "--" })
		if len(args) > 1 && !strings.HasPrefix(args[0], "-") {
			w.include("trap", strings.ReplaceAll(args[0], Opaque, "${unknown}"), true, max(certainty, Sometimes))
		}
	case name == "eval":
		text := strings.Join(args, " ")
		w.include("eval", text, !strings.Contains(text, Opaque), certainty)
	case name == "." || name == "source":
		text, ok := "", false
		if w.Source != nil {
			text, ok = w.Source(args[0])
		}
		w.include(args[0], text, ok, certainty)
	}
}

func (w *walker) changeDir(args []string, certainty Certainty) {
	dir := Opaque
	if n := len(args); n > 0 && certainty == Always && !strings.HasPrefix(args[n-1], "-") {
		dir = args[n-1]
	}
	w.dir = w.inDir(dir)
}

// include walks more code in the same shell.
func (w *walker) include(name, text string, known bool, certainty Certainty) {
	if !w.spend(min(len(text), maxCodeSize)) {
		return
	}
	statements, err := parse(text)
	if !known || err != nil {
		w.blind = w.blind || name != "trap"
	} else if !w.active[name] {
		w.active[name] = true
		w.statements(statements, certainty)
		w.active[name] = false
	}
}
