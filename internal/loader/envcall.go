package loader

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// envCall is what env makes of the one argument that a #! line gives it.
type envCall struct {
	command string
	env     Env
	// split is set if the argument uses -S.
	split bool

	// inherited is the environment that -S takes variables from.
	inherited Env
	words     []string
}

var errUnsetVariable = errors.New("a variable is not set")

// envOption is an option of GNU env. Some have no letter.
type envOption struct {
	letter     byte
	name       string
	needsValue bool
}

var envOptions = []envOption{
	{'i', "ignore-environment", false}, {'v', "debug", false},
	{'u', "unset", true}, {'C', "chdir", true}, {'S', "split-string", true}, {'a', "argv0", true},
	{0, "block-signal", false}, {0, "default-signal", false}, {0, "ignore-signal", false}, {0, "list-signal-handling", false},
}

// libcDefaultPath is what execvp searches if there is no PATH.
const libcDefaultPath = "PATH=/bin:/usr/bin"

func parseEnvCall(argument string, env Env) (*envCall, error) {
	call := &envCall{env: env, inherited: env}
	if argument != "" {
		call.words = []string{argument}
	}
	if err := call.readOptions(); err != nil {
		return call, err
	}
	for _, word := range call.words {
		if !strings.Contains(word, "=") {
			call.command = word
			if strings.Contains(word+call.env.Get("PATH")+call.env.Dir, "${") {
				return call, errUnsetVariable
			}
			return call, nil
		}
		call.env = call.env.With(word)
	}
	return call, errors.New("it names no program, so env starts the script again without end")
}

// readOptions takes the options off the front of the words.
func (c *envCall) readOptions() error {
	// A variable's value can hold -S and the variable again.
	const maxOptions = 256
	for n := 0; len(c.words) > 0 && strings.HasPrefix(c.words[0], "-"); n++ {
		word := c.words[0]
		c.words = c.words[1:]
		var err error
		switch {
		case n == maxOptions:
			err = errors.New("its options never end")
		case word == "--":
			return nil
		case word == "-":
			c.env.Vars = []string{libcDefaultPath}
			return nil
		case strings.HasPrefix(word, "--"):
			err = c.readLongOption(word[2:])
		default:
			err = c.readLetters(word[1:])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *envCall) readLongOption(text string) error {
	prefix, value, hasValue := strings.Cut(text, "=")
	meant := slices.DeleteFunc(slices.Clone(envOptions), func(o envOption) bool { return !strings.HasPrefix(o.name, prefix) })
	if len(meant) != 1 {
		return fmt.Errorf("it has no option --%s", prefix)
	}
	return c.apply(meant[0], value, hasValue)
}

func (c *envCall) readLetters(letters string) error {
	for ; letters != ""; letters = letters[1:] {
		i := slices.IndexFunc(envOptions, func(o envOption) bool { return o.letter == letters[0] })
		if i < 0 {
			return fmt.Errorf("it has no option -%c", letters[0])
		}
		if err := c.apply(envOptions[i], letters[1:], len(letters) > 1); err != nil || envOptions[i].needsValue {
			return err
		}
	}
	return nil
}

func (c *envCall) apply(option envOption, value string, hasValue bool) error {
	if option.needsValue && !hasValue {
		if len(c.words) == 0 {
			return fmt.Errorf("option -%c has no value", option.letter)
		}
		value, c.words = c.words[0], c.words[1:]
	}
	switch {
	case option.letter == 'i':
		c.env.Vars = []string{libcDefaultPath}
	case option.letter == 'u' && value == "PATH":
		c.env = c.env.With(libcDefaultPath)
	case option.letter == 'u':
		c.env = c.env.With(value + "=")
	case option.letter == 'C':
		c.env.Dir = c.inherited.Abs(value)
	case option.letter == 'S':
		words, err := splitString(value, c.inherited)
		c.split, c.words = true, append(words, c.words...)
		return err
	}
	return nil
}

var bracedVariable = regexp.MustCompile(`^\$\{([A-Za-z_]\w*)\}`)

// splitString splits as env -S does. A variable that is not set stays as it is
// written, since a pod may set it.
func splitString(text string, env Env) ([]string, error) {
	var words []string
	var quote byte
	inWord := false
	add := func(piece string) {
		if !inWord {
			words, inWord = append(words, ""), true
		}
		words[len(words)-1] += piece
	}
	for i := 0; i < len(text); i++ {
		switch c, rest := text[i], text[i:]; {
		case c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
			add("")
		case quote == 0 && strings.IndexByte(" \t\r\v\f", c) >= 0:
			inWord = false
		case quote == 0 && (c == '#' && !inWord || strings.HasPrefix(rest, `\c`)):
			return words, nil
		case quote == 0 && strings.HasPrefix(rest, `\_`):
			i, inWord = i+1, false
		case c == '\\' && (quote != '\'' || strings.HasPrefix(rest, `\\`) || strings.HasPrefix(rest, `\'`)):
			const escapes, meanings = `"#$'\_fnrtv`, "\"#$'\\ \f\n\r\t\v"
			i++
			if i == len(text) || strings.IndexByte(escapes, text[i]) < 0 {
				return nil, fmt.Errorf("-S has no escape %s", rest[:min(2, len(rest))])
			}
			add(meanings[strings.IndexByte(escapes, text[i]):][:1])
		case c == '$' && quote != '\'':
			match := bracedVariable.FindStringSubmatch(rest)
			if match == nil {
				return nil, errors.New("-S takes variables only in the form ${NAME}")
			}
			value := env.Get(match[1])
			if match[1] == "PATH" {
				value = cmp.Or(value, DefaultPath)
			}
			add(cmp.Or(value, match[0]))
			i += len(match[0]) - 1
		default:
			add(rest[:1])
		}
	}
	if quote != 0 {
		return nil, errors.New("a quote is not closed")
	}
	return words, nil
}
