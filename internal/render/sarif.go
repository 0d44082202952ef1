package render

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
)

type sarifLog struct {
	Schema  string     `json:"$schema"`
	Version string     `json:"version"`
	Runs    []sarifRun `json:"runs"`
}

type sarifRun struct {
	Tool struct {
		Driver struct {
			Name    string      `json:"name"`
			Version string      `json:"version,omitempty"`
			Rules   []sarifRule `json:"rules"`
		} `json:"driver"`
	} `json:"tool"`
	Automation struct {
		ID string `json:"id"`
	} `json:"automationDetails"`
	Results []sarifResult `json:"results"`
}

type sarifText struct {
	Text string `json:"text"`
}

type sarifRule struct {
	ID    finding.Rule `json:"id"`
	Short sarifText    `json:"shortDescription"`
	Full  sarifText    `json:"fullDescription"`
	Help  sarifText    `json:"help"`
}

type sarifResult struct {
	RuleID       finding.Rule      `json:"ruleId"`
	RuleIndex    int               `json:"ruleIndex"`
	Level        string            `json:"level"`
	Message      sarifText         `json:"message"`
	Locations    [1]sarifLocation  `json:"locations"`
	Fingerprints map[string]string `json:"partialFingerprints"`
}

type sarifLocation struct {
	Physical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			StartLine int `json:"startLine"`
		} `json:"region"`
	} `json:"physicalLocation"`
}

// SARIF writes SARIF 2.1.0. GitHub shows no result without a file, so those
// that have none point at the first line of the anchor.
func SARIF(w io.Writer, report *finding.Report, options Options) error {
	const githubLimit = 25_000
	run, rules := sarifRun{Results: []sarifResult{}}, finding.Rules()
	run.Tool.Driver.Name = "kubeneeds"
	run.Tool.Driver.Version = options.Version
	run.Automation.ID = "kubeneeds-" + options.Command + "/"
	for _, rule := range rules {
		short, _, _ := strings.Cut(rule.Description(), ". ")
		full := sarifText{rule.Description()}
		run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, sarifRule{rule, sarifText{short}, full, full})
	}
	findings := slices.SortedStableFunc(slices.Values(report.Findings), func(a, b finding.Finding) int {
		return gravity(b.Severity) - gravity(a.Severity)
	})
	occurrences := map[string]int{}
	for _, f := range findings[:min(len(findings), githubLimit)] {
		// In a SARIF message, square brackets can make a link.
		text := strings.NewReplacer("[", `\[`, "]", `\]`).Replace(strings.Join(append([]string{Printable(f.Message)}, details(f)...), "\n"))
		identity := fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join([]string{string(f.Rule), f.Target, f.Subject, f.Missing}, "\x00"))))
		occurrences[identity]++
		result := sarifResult{
			RuleID:       f.Rule,
			RuleIndex:    slices.Index(rules, f.Rule),
			Level:        strings.Replace(string(f.Severity), "unknown", "note", 1),
			Message:      sarifText{text},
			Fingerprints: map[string]string{"primaryLocationLineHash": fmt.Sprint(identity, ":", occurrences[identity])},
		}
		at := &result.Locations[0].Physical
		at.Artifact.URI = relativeURI(cmp.Or(f.File, options.Anchor, "Dockerfile"))
		at.Region.StartLine = max(1, f.Line)
		run.Results = append(run.Results, result)
	}
	return JSON(w, sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}

func relativeURI(name string) string {
	if dir, err := os.Getwd(); err == nil && filepath.IsAbs(name) {
		if relative, err := filepath.Rel(dir, name); err == nil {
			name = relative
		}
	}
	return (&url.URL{Path: filepath.ToSlash(filepath.Clean(name))}).String()
}
