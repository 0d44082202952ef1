// Package ignore reads the lists of findings that a user has set aside.
package ignore

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/textfile"
	"github.com/kubeneeds/kubeneeds/internal/yamlfile"
)

const schemaVersion = 1

// List is a set of ignore entries. The zero value ignores nothing.
type List struct{ matchers []matcher }

type matcher struct {
	rule          finding.Rule
	match, target *regexp.Regexp
	reason        string
}

type entry struct {
	Rule   string `yaml:"rule"`
	Match  string `yaml:"match"`
	Target string `yaml:"target"`
	Reason string `yaml:"reason"`
}

// AddFlag adds an entry written as RULE or RULE:GLOB.
func (l *List) AddFlag(value string) error {
	rule, glob, _ := strings.Cut(value, ":")
	return l.add(entry{Rule: rule, Match: glob, Reason: "--ignore " + value})
}

// AddFile adds the entries of an ignore file.
func (l *List) AddFile(name string) error {
	text, err := textfile.Read(name)
	if err != nil {
		return err
	}
	documents, err := yamlfile.Documents(text)
	for i := 0; err == nil && i < len(documents); i++ {
		err = l.addDocument(documents[i])
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (l *List) addDocument(document *yaml.Node) error {
	var file struct {
		SchemaVersion int     `yaml:"schemaVersion"`
		Ignore        []entry `yaml:"ignore"`
	}
	if err := yamlfile.CheckSchemaVersion(document, schemaVersion); err != nil {
		return err
	}
	if err := yamlfile.DecodeStrict(document, &file); err != nil {
		return err
	}
	for i, e := range file.Ignore {
		if err := l.add(e); err != nil {
			at := document
			if list := yamlfile.Field(document, "ignore"); list != nil && i < len(list.Content) {
				at = list.Content[i]
			}
			return yamlfile.Errorf(at, "%v", err)
		}
	}
	return nil
}

func (l *List) add(e entry) error {
	rule := finding.Rule(strings.ToLower(strings.TrimSpace(e.Rule)))
	if rule.Description() == "" {
		var valid []string
		for _, r := range finding.Rules() {
			valid = append(valid, string(r))
		}
		return fmt.Errorf("unknown rule %q (valid: %s)", e.Rule, strings.Join(valid, ", "))
	}
	reason := strings.TrimSpace(e.Reason)
	if reason == "" {
		return errors.New("the entry needs a reason")
	}
	l.matchers = append(l.matchers, matcher{rule, compileGlob(e.Match), compileGlob(e.Target), reason})
	return nil
}

// compileGlob lets * cross slashes, since subjects are not always paths.
func compileGlob(glob string) *regexp.Regexp {
	glob = strings.TrimSpace(strings.ToValidUTF8(glob, "?"))
	if glob == "" {
		glob = "*"
	}
	pattern := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(glob))
	return regexp.MustCompile("(?s)^" + pattern + "$")
}

// Reason returns the reason of the first entry that covers f, or "".
func (l *List) Reason(f finding.Finding) string {
	for _, m := range l.matchers {
		if m.rule == f.Rule && m.target.MatchString(f.Target) &&
			(m.match.MatchString(f.Subject) || m.match.MatchString(path.Base(f.Subject)) || m.match.MatchString(f.Missing)) {
			return m.reason
		}
	}
	return ""
}
