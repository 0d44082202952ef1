package shell

import (
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var builtins = strings.Fields(`: . [ alias bg bind break builtin caller cd command compgen complete continue declare dirs disown
	echo enable eval exec exit export false fc fg getopts hash help history jobs kill let local logout mapfile popd printf pushd pwd
	read readarray readonly return set shift shopt source suspend test times trap true type typeset ulimit umask unalias unset wait`)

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
		if words = words[1:]; words[0] == "-a" && len(words) > 2 {
			words = words[2:]
		} else if strings.HasPrefix(words[0], "-") {
			words = words[1:]
		}
	}
	switch {
	case len(words) == 0:
	case slices.Contains(builtins, words[0]):
		w.builtin(words, certainty)
	default:
		w.record(words, c, certainty, vars)
	}
}

func (w *walker) record(words []string, c *syntax.CallExpr, certainty Certainty, vars []string) {
	switch name := words[0]; {
	case w.probed[name] || w.probed[path.Base(name)]:
		certainty = Guarded
	case w.blind || w.mentioned[name]:
		certainty = max(certainty, Sometimes)
	}
	command := Command{Words: words, Line: int(c.Pos().Line()), Certainty: certainty, Dir: w.dir}
	for _, name := range slices.Sorted(maps.Keys(w.vars)) {
		if name == "PATH" || strings.HasPrefix(name, "LD_") {
			command.Vars = append(command.Vars, name+"="+w.vars[name])
		}
	}
	command.Vars = append(command.Vars, vars...)
	w.commands = append(w.commands, command)
	for _, argument := range words[1:] {
		w.mentioned[argument] = true
	}
}

func (w *walker) callFunction(words []string, certainty Certainty) {
	if name := words[0]; !w.active[name] {
		args := w.Args
		w.active[name], w.Args = true, words[1:]
		w.statement(w.functions[name], certainty)
		w.active[name], w.Args = false, args
	}
}

func (w *walker) builtin(words []string, certainty Certainty) {
	name, args := words[0], words[1:]
	switch {
	case name == "shift":
		if w.Args = w.Args[min(1, len(w.Args)):]; certainty != Always || len(args) > 0 {
			w.Args = nil
		}
	case len(args) == 0:
	case name == "set" && (slices.Contains(args, "--") || !strings.ContainsAny(args[0][:min(1, len(args[0]))], "-+")):
		if w.Args = args[slices.Index(args, "--")+1:]; certainty != Always {
			w.Args = nil
		}
	case name == "cd":
		if dir := args[len(args)-1]; path.IsAbs(dir) || w.dir == "" {
			w.dir = dir
		} else {
			w.dir += "/" + dir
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
		w.include("trap", args[0], true, max(certainty, Sometimes))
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

// include walks more code in the same shell.
func (w *walker) include(name, text string, known bool, certainty Certainty) {
	file, err := parse(text)
	if !known || err != nil {
		w.blind = w.blind || name != "trap"
	} else if !w.active[name] {
		w.active[name] = true
		w.statements(file.Stmts, certainty)
		w.active[name] = false
	}
}

func (w *walker) assign(a *syntax.Assign, certainty Certainty) {
	if a.Name == nil || a.Naked {
		return
	}
	name, value := a.Name.Value, w.word(a.Value, certainty)
	// A search path that only grows is safe to take; any other value that is
	// set in a branch is one of several.
	isSearchPath := strings.HasSuffix(name, "PATH") && strings.Contains(value, w.variable(name))
	const longestValue = 16 << 10
	if a.Append || a.Array != nil || a.Index != nil || certainty != Always && !isSearchPath || len(value) > longestValue {
		value = Opaque
	}
	w.vars[name] = value
}

func (w *walker) variable(name string) string {
	if n, err := strconv.Atoi(name); err == nil && n >= 1 && n <= len(w.Args) {
		return w.Args[n-1]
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

func (w *walker) words(list []*syntax.Word, certainty Certainty) []string {
	const mostWords = 4096
	var words []string
	for _, word := range list {
		_, quoted := word.Parts[0].(*syntax.DblQuoted)
		_, isVariable := word.Parts[0].(*syntax.ParamExp)
		switch text := w.word(word, certainty); {
		case text == allArguments && len(words)+len(w.Args) < mostWords:
			words = append(words, w.Args...)
		case isVariable && !quoted:
			words = append(words, strings.Fields(text)...)
		default:
			words = append(words, text)
		}
	}
	return words
}

// allArguments is what "$@" expands to where the arguments are known.
const allArguments = Opaque + "@"

// word expands what it can, and walks command substitutions.
func (w *walker) word(word *syntax.Word, certainty Certainty) string {
	if word == nil {
		return ""
	}
	return w.parts(word.Parts, certainty)
}

func (w *walker) parts(parts []syntax.WordPart, certainty Certainty) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\$`, `$`, `\ `, ` `, "\\\n", "").Replace(part.Value))
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(w.parts(part.Parts, certainty))
		case *syntax.ParamExp:
			text.WriteString(w.parameter(part))
		case *syntax.CmdSubst:
			w.subshell(part.Stmts, certainty)
			text.WriteString(Opaque)
		case *syntax.ProcSubst:
			w.subshell(part.Stmts, certainty)
			text.WriteString(Opaque)
		default:
			text.WriteString(Opaque)
		}
	}
	return text.String()
}

func (w *walker) parameter(p *syntax.ParamExp) string {
	switch {
	case p.Param == nil || p.Excl || p.Length || p.Index != nil || p.Slice != nil || p.Repl != nil:
		return Opaque
	case p.Exp != nil && strings.HasSuffix(p.Param.Value, "PATH") && p.Exp.Op == syntax.AlternateUnsetOrNull:
		return ":" + w.variable(p.Param.Value) // the idiom ${PATH:+:$PATH}
	case p.Exp != nil:
		return Opaque
	case p.Param.Value == "@" && w.Args != nil:
		return allArguments
	}
	return w.variable(p.Param.Value)
}
