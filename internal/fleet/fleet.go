// Package fleet has Kubernetes run the node check on many nodes, in short-lived
// pods, and merges their reports.
package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/kube"
	"github.com/kubeneeds/kubeneeds/internal/render"
)

// Options says where and how to run.
type Options struct {
	// Image has kubeneeds as its entrypoint.
	Image, Selector string
	Concurrency     int
	Deadline        time.Duration
	// Say announces what is created; Progress is told of each finished node.
	Say      func(format string, args ...any)
	Progress func(done, total int64)
}

type run struct {
	Options
	client         *kube.Client
	name, ownerUID string
}

type node struct {
	Metadata struct{ Name string }
	Status   struct {
		Conditions []condition
		NodeInfo   struct{ OperatingSystem string }
	}
}

type condition struct{ Type, Status, Message string }

// obstacle allows for a node that is not ready only for lack of a pod network,
// which these pods do not use and whose cause they may find.
func (n node) obstacle() error {
	i := slices.IndexFunc(n.Status.Conditions, func(c condition) bool { return c.Type == "Ready" })
	if i < 0 {
		return errors.New("it is not ready: no kubelet has reported")
	}
	ready := n.Status.Conditions[i]
	lacksOnlyNetwork := ready.Status == "False" && strings.Contains(ready.Message, "NetworkReady=false")
	if ready.Status != "True" && !lacksOnlyNetwork {
		return errors.New("it is not ready: " + ready.Message)
	}
	return nil
}

// Check returns the merged report of the selected Linux nodes. It deletes what
// it created, also when ctx ends.
func Check(ctx context.Context, client *kube.Client, options Options) (report *finding.Report, err error) {
	nodes, err := kube.List[node](ctx, client, "/api/v1/nodes?labelSelector="+url.QueryEscape(options.Selector))
	if err != nil {
		return nil, err
	}
	nodes = slices.DeleteFunc(nodes, func(n node) bool { return n.Status.NodeInfo.OperatingSystem == "windows" })
	if len(nodes) == 0 {
		return nil, errors.New("no Linux node is selected")
	}
	r := &run{Options: options, client: client, name: "kubeneeds-" + strings.ToLower(rand.Text()[:8])}
	r.Say("creating in namespace %s: Job %s, and for each of %s a pod from %s "+
		"with hostPID, hostNetwork and / mounted read-only; all are deleted afterwards",
		client.Namespace, r.name, render.Count(len(nodes), "node"), r.Image)
	created, err := r.create(ctx, r.path("/apis/batch/v1", "jobs"), r.ownerObject())
	if kube.Code(err) == 0 || err == nil {
		defer func() { err = errors.Join(err, r.remove(ctx, r.path("/apis/batch/v1", "jobs/"+r.name))) }()
	}
	if err != nil {
		return nil, fmt.Errorf("creating the Job that owns the pods: %w", err)
	}
	r.ownerUID = created.UID
	results := r.checkAll(ctx, nodes)
	return Merge(results), context.Cause(ctx)
}

func (r *run) checkAll(ctx context.Context, nodes []node) []Result {
	ctx, cancel := context.WithTimeoutCause(ctx, r.Deadline, fmt.Errorf("the deadline of %s passed", r.Deadline))
	defer cancel()
	results := make([]Result, len(nodes))
	var group errgroup.Group
	var mutex sync.Mutex
	var done int64
	group.SetLimit(r.Concurrency)
	for i, n := range nodes {
		group.Go(func() error {
			results[i] = Result{Node: n.Metadata.Name, Err: cmp.Or(n.obstacle(), context.Cause(ctx))}
			if results[i].Err == nil {
				results[i].Output, results[i].Err = r.checkNode(ctx, fmt.Sprint(r.name, "-", i), n.Metadata.Name)
			}
			mutex.Lock()
			defer mutex.Unlock()
			done++
			r.Progress(done, int64(len(nodes)))
			return nil
		})
	}
	_ = group.Wait() // each node keeps its own error
	return results
}

func (r *run) path(api, rest string) string {
	return api + "/namespaces/" + url.PathEscape(r.client.Namespace) + "/" + rest
}

// create runs to its end, so that nothing can appear after it was deleted.
func (r *run) create(ctx context.Context, path string, object []byte) (kube.Metadata, error) {
	var created struct{ Metadata kube.Metadata }
	body, err := r.client.Do(context.WithoutCancel(ctx), kube.Request{Method: http.MethodPost, Path: path, Body: object})
	if err == nil {
		err = json.Unmarshal(body, &created)
	}
	return created.Metadata, err
}

func (r *run) remove(ctx context.Context, path string) error {
	const atOnce = "?gracePeriodSeconds=0&propagationPolicy=Background"
	_, err := r.client.Do(context.WithoutCancel(ctx), kube.Request{Method: http.MethodDelete, Path: path + atOnce})
	if kube.Code(err) == http.StatusNotFound {
		return nil
	}
	return err
}

type podStatus struct {
	Status struct {
		Phase, Message    string
		ContainerStatuses []struct {
			State struct {
				Waiting, Terminated struct{ Reason, Message string }
			}
		}
	}
}

func (r *run) checkNode(ctx context.Context, name, node string) ([]byte, error) {
	path := r.path("/api/v1", "pods/"+name)
	defer r.remove(ctx, path) //nolint:errcheck // the Job's deletion takes it along otherwise
	if _, err := r.create(ctx, r.path("/api/v1", "pods"), r.podObject(name, node)); err != nil {
		return nil, fmt.Errorf("its pod was refused: %w", err)
	}
	for pause := 200 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(pause):
		}
		pod, err := kube.Get[podStatus](ctx, r.client, path)
		if err != nil {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
		for _, container := range pod.Status.ContainerStatuses {
			if state := container.State; state.Waiting.Message != "" || state.Terminated.Reason == "StartError" {
				reason, message := state.Waiting.Reason+state.Terminated.Reason, state.Waiting.Message+state.Terminated.Message
				return nil, fmt.Errorf("its pod cannot start (%s): %s", reason, message)
			}
		}
		if pod.Status.Phase == "Failed" && pod.Status.Message != "" {
			return nil, errors.New("its pod failed: " + pod.Status.Message)
		}
		if pod.Status.Phase == "Succeeded" || pod.Status.Phase == "Failed" {
			return r.client.Do(ctx, kube.Request{Method: http.MethodGet, Path: path + "/log?limitBytes=8000000"})
		}
	}
}
