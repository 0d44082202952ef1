// Package servergates learns the real state of an API server's feature gates.
package servergates

import (
	"cmp"
	"context"
	"maps"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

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
	// From outside a cluster's network each peer costs a time-out, so all are asked at once.
	addresses := peerAddresses(ctx, client)
	peers := make([]*Server, len(addresses))
	var group sync.WaitGroup
	for i, address := range addresses {
		group.Go(func() { peers[i] = askPeer(ctx, client, address, probed) })
	}
	group.Wait()
	for i, peer := range peers {
		if peer == nil {
			s.Remarks = append(s.Remarks, "The API server at "+addresses[i]+" could not be asked, and may differ.")
			continue
		}
		s.Servers = append(s.Servers, peer)
		if peer.Emulated.Compare(s.Version) < 0 {
			s.Version = peer.Emulated
		}
	}
	return s, context.Cause(ctx)
}

// askPeer returns nil if the server at address gives no whole answer.
func askPeer(ctx context.Context, client *kube.Client, address string, probed []string) *Server {
	config := rest.CopyConfig(client.Config)
	config.Host = "https://" + address
	config.Timeout = 3 * time.Second
	config.ServerName = "kubernetes.default.svc"
	peer, err := kube.New(config)
	if err != nil {
		return nil
	}
	peer.Namespace = client.Namespace
	server, err := ask(ctx, peer, probed)
	if err != nil {
		return nil
	}
	return server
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

// Gate returns the most restrictive state that any server has.
func (s *State) Gate(name string) Gate {
	name = history.Spelling(name)
	rank := func(g Gate) int {
		switch {
		case g.Enabled == nil:
			return 1
		case *g.Enabled:
			return 2
		}
		return 0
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
			names = append(names, slices.DeleteFunc(history.Gates(), func(name string) bool {
				return !history.At(name, server.Emulated).Exists
			})...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Settings returns the state of each gate for which it is known.
func (s *State) Settings() map[string]bool {
	settings := map[string]bool{}
	for _, name := range history.Gates() {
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
