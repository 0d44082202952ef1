package render

import (
	"io"
	"slices"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"github.com/kubeneeds/kubeneeds/finding"
)

// Gauge is a Prometheus metric with its samples.
type Gauge struct{ family dto.MetricFamily }

// NewGauge returns a gauge whose name starts with "kubeneeds_".
func NewGauge(name, help string) *Gauge {
	return &Gauge{dto.MetricFamily{Name: new("kubeneeds_" + name), Help: &help, Type: dto.MetricType_GAUGE.Enum()}}
}

// Add adds a sample, with pairs of a label's name and value.
func (g *Gauge) Add(value float64, labels ...string) *Gauge {
	sample := &dto.Metric{Gauge: &dto.Gauge{Value: &value}}
	for pair := range slices.Chunk(labels, 2) {
		sample.Label = append(sample.Label, &dto.LabelPair{Name: &pair[0], Value: new(Printable(pair[1]))})
	}
	g.family.Metric = append(g.family.Metric, sample)
	return g
}

// WriteGauges writes those that have samples, with no time stamps.
func WriteGauges(w io.Writer, gauges ...*Gauge) error {
	for _, g := range gauges {
		if len(g.family.Metric) > 0 {
			if _, err := expfmt.MetricFamilyToText(w, &g.family); err != nil {
				return err
			}
		}
	}
	return nil
}

// Prometheus writes the text format. Every rule and severity has a series, so
// the set of labels never changes.
func Prometheus(w io.Writer, report *finding.Report, options Options) error {
	counts := map[[2]string]float64{}
	for _, f := range report.Findings {
		counts[[2]string{string(f.Rule), string(f.Severity)}]++
	}
	findings := NewGauge("findings", "Findings of the latest check, by rule and severity.")
	for _, rule := range finding.Rules() {
		for _, severity := range []finding.Severity{finding.Error, finding.Warning, finding.Unknown, finding.Note} {
			findings.Add(counts[[2]string{string(rule), string(severity)}], "command", options.Command, "rule", string(rule), "severity", string(severity))
		}
	}
	checks := NewGauge("checks", "Things that the latest check judged.").Add(float64(report.Summary.Checked), "command", options.Command)
	return WriteGauges(w, findings, checks)
}
