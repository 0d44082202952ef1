package servergates

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/kubeneeds/kubeneeds/internal/history"
	"github.com/kubeneeds/kubeneeds/internal/kube"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
)

// Server is one API server.
type Server struct {
	GitVersion string
	// Binary is its own version, and Emulated the one that it behaves as.
	Binary, Emulated kubever.Version

	client *kube.Client
	// learnt holds what was observed; listsAll is set if that came from metrics.
	learnt   map[string]Gate
	listsAll bool
}

// Effective returns the version by which skew is judged: the emulated one, if that is another.
func (s *Server) Effective() kubever.Version {
	if s.Emulated.Minor != s.Binary.Minor {
		return s.Emulated
	}
	return s.Binary
}

func ask(ctx context.Context, client *kube.Client, probed []string) (*Server, error) {
	version, err := kube.Get[kube.Version](ctx, client, "/version")
	if err != nil {
		return nil, err
	}
	s := &Server{GitVersion: version.GitVersion, client: client, learnt: map[string]Gate{}}
	if s.Binary, err = kubever.Parse(version.GitVersion); err != nil {
		return nil, fmt.Errorf("the server's version: %w", err)
	}
	s.Emulated = kubever.Minor(s.Binary.Minor)
	if minor, err := strconv.Atoi(strings.TrimSuffix(version.EmulationMinor, "+")); err == nil {
		s.Emulated.Minor = minor
	}
	body, err := client.Do(ctx, kube.Request{Method: http.MethodGet, Path: "/metrics"})
	if code := kube.Code(err); err != nil && (code == 0 || code == http.StatusUnauthorized) {
		return nil, err
	}
	s.readMetrics(body)
	if s.listsAll {
		if version.EmulationMinor == "" {
			s.inferEmulation()
		}
		return s, nil
	}
	return s, s.probe(ctx, probed)
}

func (s *Server) readMetrics(body []byte) {
	const metric = "kubernetes_feature_enabled"
	var series bytes.Buffer
	for line := range bytes.Lines(body) {
		if bytes.HasPrefix(line, []byte(metric+"{")) {
			series.Write(append(bytes.TrimSpace(line), '\n'))
		}
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, _ := parser.TextToMetricFamilies(&series) // what does not parse counts as absent
	for _, sample := range families[metric].GetMetric() {
		gate := Gate{Enabled: new(sample.GetUntyped().GetValue() == 1), Stage: "ga", Source: Metrics}
		for _, label := range sample.GetLabel() {
			if label.GetName() == "name" {
				gate.Name = label.GetValue()
			} else if label.GetName() == "stage" && label.GetValue() != "" {
				gate.Stage = strings.ToLower(label.GetValue())
			}
		}
		s.listsAll = true
		if gate.Name != "AllAlpha" && gate.Name != "AllBeta" && gate.Stage != "pre-alpha" {
			s.learnt[gate.Name] = gate
		}
	}
}

// inferEmulation tells by the gates' stages whether 1.32, whose /version does
// not say, emulates 1.31.
func (s *Server) inferEmulation() {
	agreement := func(v kubever.Version) (n int) {
		for name, gate := range s.learnt {
			if history.At(name, v).Stage == gate.Stage {
				n++
			}
		}
		return n
	}
	if older := kubever.Minor(31); s.Binary.Minor == 32 && agreement(older) > agreement(s.Emulated) {
		s.Emulated = older
	}
}

func (s *Server) gate(name string) Gate {
	if gate, ok := s.learnt[name]; ok {
		return gate
	}
	status := history.At(name, s.Emulated)
	// A binary cannot emulate a gate that it no longer has.
	if own := history.At(name, s.Binary); own.Stage == "removed" {
		status = own
	}
	switch _, remark := history.Nearest(s.Emulated); {
	case !status.Known:
		return Gate{Name: name}
	case status.Exists && !status.Locked || remark != "":
		return Gate{name, &status.Default, status.Stage, Assumed}
	}
	return Gate{name, &status.Default, status.Stage, Version}
}
