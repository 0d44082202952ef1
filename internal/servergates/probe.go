package servergates

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/internal/history"
	"github.com/kubeneeds/kubeneeds/internal/kube"
	"github.com/kubeneeds/kubeneeds/internal/yamlfile"
)

// carrier is a kind of object in which a field can be tried.
type carrier struct {
	kind, collection string
	// wrap turns the example's DaemonSet or Service into this kind.
	wrap func(object []byte) []byte
	// route leads to the spec.
	route []string
}

func asIs(object []byte) []byte { return object }

var carriers = []carrier{
	{"Pod", "/apis/apps/v1/namespaces/%s/daemonsets", asIs, []string{"spec", "template", "spec"}},
	{"Pod", "/apis/apps/v1/namespaces/%s/deployments", func(o []byte) []byte {
		return []byte(strings.Replace(string(o), "DaemonSet", "Deployment", 1))
	}, []string{"spec", "template", "spec"}},
	{"Pod", "/api/v1/namespaces/%s/pods", asPod, []string{"spec"}},
	{"Service", "/api/v1/namespaces/%s/services", asIs, []string{"spec"}},
}

func asPod(daemonSet []byte) []byte {
	var object struct {
		Spec struct {
			Template struct{ Spec json.RawMessage }
		}
	}
	_ = json.Unmarshal(daemonSet, &object) // it was made here
	return fmt.Appendf(nil, `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"kubeneeds-probe"},"spec":%s}`, object.Spec.Template.Spec)
}

// probe tries each gated field with a dry run, in the first kind that it may create.
func (s *Server) probe(ctx context.Context, names []string) error {
	forbidden := map[string]bool{}
	for _, field := range history.Fields() {
		status := history.At(field.Gate, s.Emulated)
		wanted := len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, field.Gate) })
		if !wanted || !status.Exists || status.Locked || !field.Versions.Contains(s.Emulated) {
			continue
		}
		if outer := s.gate(field.Within); outer.Enabled != nil && !*outer.Enabled {
			continue
		}
		for _, c := range carriers {
			if c.kind != field.Kind || forbidden[c.collection] {
				continue
			}
			on, err := s.try(ctx, field, c)
			if err == nil {
				s.learnt[field.Gate] = Gate{field.Gate, &on, status.Stage, DryRun}
				break
			} else if kube.Code(err) == 0 {
				return err
			}
			// Pod Security forbids single examples; RBAC forbids them all.
			forbidden[c.collection] = kube.LacksPermission(err)
		}
	}
	return nil
}

// try returns an error if the answer says nothing about the gate.
func (s *Server) try(ctx context.Context, field history.Field, c carrier) (bool, error) {
	stored, err := s.client.Do(ctx, kube.Request{
		Method: http.MethodPost,
		Path:   fmt.Sprintf(c.collection, url.PathEscape(s.client.Namespace)) + "?dryRun=All&fieldValidation=Ignore",
		Body:   c.wrap(field.Object()),
	})
	// The example is valid while the gate is on, but a policy may refuse it too,
	// and procMount is refused once another gate has dropped hostUsers.
	if kube.Code(err) == http.StatusUnprocessableEntity && !strings.Contains(err.Error(), "denied") && !strings.Contains(err.Error(), "procMount") {
		return false, nil
	} else if err != nil {
		return false, err
	}
	var answer yaml.Node
	if err := yaml.Unmarshal(stored, &answer); err != nil || len(answer.Content) == 0 {
		return false, fmt.Errorf("%s answered a dry run with something that is no object", s.client.Server)
	}
	spec := answer.Content[0]
	for _, key := range c.route {
		spec = yamlfile.Field(spec, key)
	}
	return len(field.Uses(spec, yamlfile.Field)) > 0, nil
}
