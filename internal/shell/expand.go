package shell

import (
	"path"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func (w *walker) words(list []*syntax.Word, certainty Certainty) []string {
	const mostWords = 4096
	var words []string
	for _, word := range list {
		_, quoted := word.Parts[0].(*syntax.DblQuoted)
		_, isVariable := word.Parts[0].(*syntax.ParamExp)
		switch text := w.word(word, certainty); {
		case text == allArguments && len(words)+len(w.Args) < mostWords:
			words = append(words, w.Args...)
			w.spend(len(w.Args))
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
	return w.parts(word.Parts, certainty, unquote)
}

var unescapeQuoted = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\$`, `$`, "\\`", "`", "\\\n", "").Replace

// unquote reads text outside quotes, where patterns and ~ stand for what only
// the running system knows.
func unquote(literal string) string {
	var text strings.Builder
	lastBracket := strings.LastIndexByte(literal, ']')
	lastComma := strings.LastIndexByte(literal, ',')
	for i := 0; i < len(literal); i++ {
		switch c := literal[i]; {
		case c == '\\' && i+1 < len(literal):
			i++
			if literal[i] != '\n' {
				text.WriteByte(literal[i])
			}
		case c == '*', c == '?', c == '[' && i < lastBracket, c == '{' && i < lastComma, c == '~' && (i == 0 || literal[i-1] == ':'):
			text.WriteString(Opaque)
		default:
			text.WriteByte(c)
		}
	}
	return text.String()
}

func (w *walker) parts(parts []syntax.WordPart, certainty Certainty, readLiteral func(string) string) string {
	var text strings.Builder
	for _, part := range parts {
		before := text.Len()
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(readLiteral(part.Value))
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(w.parts(part.Parts, certainty, unescapeQuoted))
		case *syntax.ParamExp:
			text.WriteString(w.parameter(part, certainty))
		case *syntax.CmdSubst:
			text.WriteString(w.output(part.Stmts, certainty))
		case *syntax.ProcSubst:
			w.subshell(part.Stmts, certainty)
			text.WriteString(Opaque)
		default:
			text.WriteString(Opaque)
		}
		if !w.spend((text.Len() - before) / 16) {
			return Opaque
		}
	}
	return text.String()
}

// output walks a command substitution. It knows the two commands by which a
// wrapper finds its own name and directory.
func (w *walker) output(list []*syntax.Stmt, certainty Certainty) string {
	before := len(w.commands)
	w.subshell(list, certainty)
	if len(list) != 1 || len(w.commands) == before {
		return Opaque
	}
	words := w.commands[len(w.commands)-1].Words
	if len(words) == 3 && words[1] == "--" {
		words = []string{words[0], words[2]}
	}
	if len(words) != 2 || words[0] != firstWord(list[0]) || strings.Contains(words[1], Opaque) {
		return Opaque
	}
	switch path.Base(words[0]) {
	case "basename":
		return path.Base(words[1])
	case "dirname":
		return path.Dir(words[1])
	}
	return Opaque
}

// trim knows the forms ${NAME##*/} and ${NAME%/*}.
func trim(value string, by *syntax.Expansion) string {
	slash := strings.LastIndexByte(value, '/')
	switch {
	case by.Word == nil || slash < 0 || strings.Contains(value, Opaque):
	case by.Op == syntax.RemLargePrefix && by.Word.Lit() == "*/":
		return value[slash+1:]
	case by.Op == syntax.RemSmallSuffix && by.Word.Lit() == "/*":
		return value[:slash]
	}
	return Opaque
}

func (w *walker) parameter(p *syntax.ParamExp, certainty Certainty) string {
	switch {
	case p.Param == nil || p.Excl || p.Length || p.Index != nil || p.Slice != nil || p.Repl != nil:
		return Opaque
	case p.Exp != nil && strings.HasSuffix(p.Param.Value, "PATH") && p.Exp.Op == syntax.AlternateUnsetOrNull:
		return ":" + w.variable(p.Param.Value) // the idiom ${PATH:+:$PATH}
	case p.Exp != nil && (p.Exp.Op == syntax.DefaultUnset || p.Exp.Op == syntax.DefaultUnsetOrNull) && w.isUnset(p.Param.Value):
		return w.word(p.Exp.Word, max(certainty, Sometimes))
	case p.Exp != nil && (p.Exp.Op == syntax.AssignUnset || p.Exp.Op == syntax.AssignUnsetOrNull) && w.isUnset(p.Param.Value):
		w.set(p.Param.Value, w.word(p.Exp.Word, max(certainty, Sometimes)), certainty)
	case p.Exp != nil:
		return trim(w.variable(p.Param.Value), p.Exp)
	case p.Param.Value == "@" && w.Args != nil:
		return allArguments
	}
	return w.variable(p.Param.Value)
}
