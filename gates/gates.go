// Package gates tells a controller which feature gates are really on in the API
// server that it talks to, so that it need not trust the defaults of the version
// that it was built against.
package gates

import (
	"context"

	"k8s.io/client-go/rest"
	"k8s.io/component-base/featuregate"

	"github.com/kubeneeds/kubeneeds/internal/history"
	"github.com/kubeneeds/kubeneeds/internal/kube"
	"github.com/kubeneeds/kubeneeds/internal/servergates"
)

// State is whether a gate is on.
type State string

// The states.
const (
	Enabled  State = "enabled"
	Disabled State = "disabled"
	Unknown  State = "unknown"
)

// Source says how a state was learnt.
type Source string

// The sources, most reliable first.
const (
	// FromMetrics is the server's kubernetes_feature_enabled metric.
	FromMetrics Source = servergates.Metrics
	// FromDryRun is what the server did with a field behind the gate.
	FromDryRun Source = servergates.DryRun
	// FromVersion is for a gate that the server's version cannot change: it
	// is locked, has been removed, or does not exist yet.
	FromVersion Source = servergates.Version
	// Assumed is the default of the server's (emulated) version.
	Assumed Source = servergates.Assumed
)

// Gate is one gate's state in a server.
type Gate struct {
	Name  string
	State State
	// Stage is "alpha", "beta", "ga", "deprecated" or "removed", or "" if the
	// server's version does not know the gate.
	Stage string
	// Source is "" if the state is Unknown.
	Source Source
}

// Options adjusts [Discover].
type Options struct {
	// Gates limits the dry runs to these. By default all are tried that can be.
	Gates []string
	// Namespace is where dry runs create a DaemonSet, a Pod or a Service,
	// storing nothing. The default is "default".
	Namespace string
}

// Server is what was learnt of a cluster's API servers. Where they disagree, a
// gate counts as off.
type Server struct{ state *servergates.State }

// Discover asks the server. Missing permissions make it fall back to a lesser
// [Source]; an error means that the server could not be reached.
func Discover(ctx context.Context, config *rest.Config, options Options) (*Server, error) {
	client, err := kube.New(config)
	if err != nil {
		return nil, err
	}
	if options.Namespace != "" {
		client.Namespace = options.Namespace
	}
	state, err := servergates.Discover(ctx, client, options.Gates)
	if err != nil {
		return nil, err
	}
	return &Server{state}, nil
}

// Version returns the minor that the server behaves as, such as "1.31".
func (s *Server) Version() string { return s.state.Version.Series() }

// Gate returns one gate.
func (s *Server) Gate(name string) Gate {
	found := s.state.Gate(name)
	gate := Gate{Name: found.Name, State: Unknown, Stage: found.Stage, Source: Source(found.Source)}
	if found.Enabled != nil && *found.Enabled {
		gate.State = Enabled
	} else if found.Enabled != nil {
		gate.State = Disabled
	}
	return gate
}

// Enabled reports whether a gate is on. One that is unknown is not.
func (s *Server) Enabled(name string) bool { return s.Gate(name).State == Enabled }

// Gates returns the gates that the server knows, by name.
func (s *Server) Gates() []Gate {
	var all []Gate
	for _, name := range s.state.Names() {
		all = append(all, s.Gate(name))
	}
	return all
}

// Apply sets the named gates of a component as the server has them; with no
// names, those behind API fields. Gates whose state is unknown, and those that
// the component does not know or has locked, are left alone. Where the component's
// gates depend on each other, it sets those too that keep them consistent.
func (s *Server) Apply(gate featuregate.MutableFeatureGate, names ...string) error {
	if len(names) == 0 {
		names = servergates.FieldGates()
	}
	// Reading the original would mark its gates as in use.
	current, dependencies, own := gate.DeepCopy(), gate.Dependencies(), history.Table{}
	for name, spec := range gate.GetAll() {
		span := history.Span{Default: current.Enabled(name), Locked: spec.LockToDefault || spec.PreRelease == featuregate.PreAlpha}
		for _, need := range dependencies[name] {
			span.Needs = append(span.Needs, string(need))
		}
		own[string(name)] = span
	}
	settings, _ := s.state.Align(own, names)
	return gate.SetFromMap(settings)
}
