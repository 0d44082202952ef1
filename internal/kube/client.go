// Package kube is a small client of the Kubernetes API. It decodes into its
// callers' own narrow types, which keeps large lists cheap.
package kube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"k8s.io/client-go/rest"
)

const (
	maxResponseSize = 256 << 20
	defaultTimeout  = 30 * time.Second
	maxAttempts     = 3
)

// Client talks to one API server address.
type Client struct {
	// Server is the address, for messages.
	Server string
	// Namespace is the kubeconfig's, or "default".
	Namespace string
	Config    *rest.Config

	http *http.Client
	base string
	// resources holds what each API group serves, by its path.
	resources map[string][]Resource
}

// New returns a client. Each call has the config's timeout, or else 30 seconds.
func New(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.Timeout = cmp.Or(config.Timeout, defaultTimeout)
	config.UserAgent = cmp.Or(config.UserAgent, "kubeneeds")
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	base, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	return &Client{
		Server: base.Redacted(), Namespace: "default", Config: config,
		http: client, base: strings.TrimSuffix(base.String(), "/"), resources: map[string][]Resource{},
	}, nil
}

// StatusError is a refusal by the server.
type StatusError struct {
	Code    int
	Message string
}

func (e *StatusError) Error() string { return e.Message }

// Code returns the HTTP status of a refusal, and 0 for any other error.
func Code(err error) int {
	if status, ok := errors.AsType[*StatusError](err); ok {
		return status.Code
	}
	return 0
}

// LacksPermission reports whether RBAC refused a call. Admission refuses with the same status.
func LacksPermission(err error) bool {
	return Code(err) == http.StatusForbidden && strings.Contains(err.Error(), " cannot ")
}

// Request is one call.
type Request struct {
	Method, Path string
	// ContentType defaults to JSON.
	ContentType string
	Body        []byte
}

// Do makes a call. It tries again if the server is busy, or if a call that
// changes nothing fails on the way.
func (c *Client) Do(ctx context.Context, r Request) ([]byte, error) {
	harmless := r.Method == http.MethodGet || r.Method == http.MethodDelete || strings.Contains(r.Path, "dryRun=All")
	for attempt := 1; ; attempt++ {
		body, pause, err := c.once(ctx, r)
		wasCut := errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
		passing := Code(err) == http.StatusTooManyRequests || harmless && (Code(err) >= 500 || wasCut)
		if !passing || attempt == maxAttempts {
			return body, err
		}
		select {
		case <-time.After(max(pause, time.Duration(attempt)*200*time.Millisecond)):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (c *Client) once(ctx context.Context, r Request) (body []byte, pause time.Duration, err error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, c.base+r.Path, bytes.NewReader(r.Body))
	if err != nil {
		return nil, 0, err
	}
	request.Header.Set("Content-Type", cmp.Or(r.ContentType, "application/json"))
	request.Header.Set("Accept", "application/json, */*")
	response, err := c.http.Do(request)
	if err != nil {
		return nil, 0, fmt.Errorf("reaching the API server at %s: %w", c.Server, errors.Unwrap(err))
	}
	defer response.Body.Close()
	switch body, err = io.ReadAll(io.LimitReader(response.Body, maxResponseSize+1)); {
	case err != nil:
		return nil, 0, fmt.Errorf("reading the answer of %s: %w", c.Server, err)
	case len(body) > maxResponseSize:
		return nil, 0, fmt.Errorf("the answer of %s is larger than the limit of %d MiB", c.Server, maxResponseSize>>20)
	case response.StatusCode < 300:
		return body, 0, nil
	}
	var status struct{ Message string }
	_ = json.Unmarshal(body, &status) // the HTTP status serves if there is no message
	if response.StatusCode == http.StatusUnauthorized || status.Message == "" {
		status.Message = fmt.Sprintf("the API server at %s answered %s", c.Server, response.Status)
	}
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	return nil, time.Duration(min(seconds, 10)) * time.Second, &StatusError{response.StatusCode, status.Message}
}

// Get returns the object at a path.
func Get[T any](ctx context.Context, c *Client, path string) (object T, err error) {
	body, err := c.Do(ctx, Request{Method: http.MethodGet, Path: path})
	if err != nil {
		return object, err
	}
	if err := json.Unmarshal(body, &object); err != nil {
		return object, fmt.Errorf("%s does not answer %s as an API server would: %w", c.Server, path, err)
	}
	return object, nil
}

// List returns the items at a path, which may have a query, a page at a time.
func List[T any](ctx context.Context, c *Client, path string) ([]T, error) {
	const maxPages = 2000
	type page struct {
		Metadata struct{ Continue string }
		Items    []T
	}
	if !strings.Contains(path, "?") {
		path += "?"
	}
	var items []T
	for n, next := 0, ""; n < maxPages; n++ {
		p, err := Get[page](ctx, c, path+"&limit=500&continue="+url.QueryEscape(next))
		items = append(items, p.Items...)
		next = p.Metadata.Continue
		if err != nil || next == "" {
			return items, err
		}
	}
	return nil, fmt.Errorf("the list at %s has more than the limit of %d pages", path, maxPages)
}

// Metadata is the part of every object that checks use.
type Metadata struct {
	Name            string            `json:"name,omitempty"`
	Namespace       string            `json:"namespace,omitempty"`
	UID             string            `json:"uid,omitempty"`
	Labels          map[string]string `json:"labels,omitempty"`
	Annotations     map[string]string `json:"annotations,omitempty"`
	OwnerReferences []Owner           `json:"ownerReferences,omitempty"`
}

// Owner refers to the object whose deletion takes another along.
type Owner struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	UID        string `json:"uid"`
}

// Version is the answer of /version.
type Version struct {
	GitVersion     string
	EmulationMinor string
}

// ConfigMap returns the data of a ConfigMap.
func (c *Client) ConfigMap(ctx context.Context, namespace, name string) (map[string]string, error) {
	object, err := Get[struct{ Data map[string]string }](ctx, c, "/api/v1/namespaces/"+namespace+"/configmaps/"+url.PathEscape(name))
	return object.Data, err
}
