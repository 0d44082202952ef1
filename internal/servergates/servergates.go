// Package servergates learns the real state of an API server's feature gates.
package servergates

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"k8s.io/client-go/rest"

	"github.com/kubeneeds/kubeneeds/internal/history"
	"github.com/kubeneeds/kubeneeds/internal/kube"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
)

// How a state was learnt.
const (
	Metrics = "metrics"
	DryRun  = "dry-run"
	Version = "version"
	Assumed = "assumed"
)

// Gate is one gate's state. Enabled is nil if it is not known.
type Gate struct {
	Name    string `json:"name"`
	Enabled *bool  `json:"enabled"`
	Stage   string `json:"stage"`
	Source  string `json:"source"`
}

// State is what a cluster's API servers all allow.
type State struct {
	// Version is the lowest that any server has or emulates.
	Version kubever.Version
	// Servers holds one entry for each server that answered.
	Servers []*Server
	// Remarks says what could not be asked.
	Remarks []string
}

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

// Discover asks each API server that can be reached. probed limits the dry runs.
func Discover(ctx context.Context, client *kube.Client, probed []string) (*State, error) {
	first, err := ask(ctx, client, probed)
	if err != nil {
		return nil, err
	}
	s := &State{Servers: []*Server{first}, Version: first.Emulated}
	if !first.listsAll {
		s.Remarks = append(s.Remarks, "The server's metrics do not show its gates, or may not be read (get on the URL /metrics).")
	}
	for _, address := range peerAddresses(ctx, client) {
		config := rest.CopyConfig(client.Config)
		config.Host, config.Timeout = "https://"+address, 3*time.Second
		config.ServerName = "kubernetes.default.svc"
		peer, err := kube.New(config)
		var server *Server
		if err == nil {
			peer.Namespace = client.Namespace
			server, err = ask(ctx, peer, probed)
		}
		if err != nil {
			s.Remarks = append(s.Remarks, "The API server at "+address+" could not be asked, and may differ.")
		} else if s.Servers = append(s.Servers, server); server.Emulated.Compare(s.Version) < 0 {
			s.Version = server.Emulated
		}
	}
	return s, context.Cause(ctx)
}

// peerAddresses returns the servers behind the kubernetes Service, if there are
// several and the client would verify them.
func peerAddresses(ctx context.Context, client *kube.Client) []string {
	const mostServers = 9
	slice, _ := kube.Get[struct {
		Endpoints []struct{ Addresses []string }
		Ports     []struct{ Port int }
	}](ctx, client, "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes")
	var addresses []string
	for _, endpoint := range slice.Endpoints {
		if len(slice.Endpoints) > 1 && len(slice.Ports) > 0 && len(endpoint.Addresses) > 0 && !client.Config.Insecure {
			addresses = append(addresses, net.JoinHostPort(endpoint.Addresses[0], strconv.Itoa(slice.Ports[0].Port)))
		}
	}
	return addresses[:min(len(addresses), mostServers)]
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
	if s.readMetrics(body); s.listsAll {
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
		if s.listsAll = true; gate.Name != "AllAlpha" && gate.Name != "AllBeta" && gate.Stage != "pre-alpha" {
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

// Gate returns the most restrictive state that any server has.
func (s *State) Gate(name string) Gate {
	name = history.Spelling(name)
	rank := func(g Gate) int {
		if g.Enabled == nil {
			return 1
		}
		return map[bool]int{true: 2}[*g.Enabled]
	}
	var gates []Gate
	for _, server := range s.Servers {
		gates = append(gates, server.gate(name))
	}
	return slices.MinFunc(gates, func(a, b Gate) int { return cmp.Compare(rank(a), rank(b)) })
}

// Names returns the gates that any of the servers knows.
func (s *State) Names() []string {
	var names []string
	for _, server := range s.Servers {
		names = slices.AppendSeq(names, maps.Keys(server.learnt))
		if !server.listsAll {
			names = append(names, slices.DeleteFunc(history.Gates(), func(name string) bool { return !history.At(name, server.Emulated).Exists })...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// FieldSettings returns the known states of the gates behind API fields.
func (s *State) FieldSettings() map[string]bool {
	settings := map[string]bool{}
	for _, name := range FieldGates() {
		if gate := s.Gate(name); gate.Enabled != nil {
			settings[name] = *gate.Enabled
		}
	}
	return settings
}

// FieldGates returns the gates behind API fields.
func FieldGates() []string {
	var names []string
	for _, field := range history.Fields() {
		names = append(names, field.Gate)
	}
	return names
}
