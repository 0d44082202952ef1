package manifest

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/kube"
	"github.com/kubeneeds/kubeneeds/internal/yamlfile"
)

// DryRun sends objects to a real server, which stores none of them.
type DryRun struct {
	Client    *kube.Client
	resources map[string][]resource
}

type resource struct {
	Name, Kind string
	Namespaced bool
}

// locate returns the path of an object's collection in a namespace, or "" if it is not served.
func (d *DryRun) locate(ctx context.Context, o *Object, namespace string) (collection string, r resource, err error) {
	base := "/apis/" + o.APIVersion
	if !strings.Contains(o.APIVersion, "/") {
		base = "/api/" + url.PathEscape(o.APIVersion)
	}
	if strings.ContainsAny(o.APIVersion, "?#% ") || strings.Contains(o.APIVersion, "..") || strings.Count(o.APIVersion, "/") > 1 || o.APIVersion == "" {
		return "", r, nil
	}
	resources, known := d.resources[base]
	if !known {
		list, err := kube.Get[struct{ Resources []resource }](ctx, d.Client, base)
		if err != nil && kube.Code(err) != http.StatusNotFound {
			return "", r, err
		}
		if resources = list.Resources; d.resources == nil {
			d.resources = map[string][]resource{}
		}
		d.resources[base] = resources
	}
	i := slices.IndexFunc(resources, func(r resource) bool { return r.Kind == o.Kind && !strings.Contains(r.Name, "/") })
	if i < 0 {
		return "", r, nil
	}
	if r = resources[i]; r.Namespaced {
		base += "/namespaces/" + url.PathEscape(namespace)
	}
	return base + "/" + r.Name, r, nil
}

// send returns the object as the server would store it.
func (d *DryRun) send(ctx context.Context, collection string, o *Object, body []byte) ([]byte, error) {
	const query = "?dryRun=All&fieldValidation=Ignore&fieldManager=kubeneeds"
	stored, err := d.Client.Do(ctx, kube.Request{Method: http.MethodPost, Path: collection + query, Body: body})
	// An object that exists is tried as an update. It may also trip over its own ports and addresses.
	if kube.Code(err) == http.StatusConflict || err != nil && strings.Contains(err.Error(), "already allocated") {
		return d.Client.Do(ctx, kube.Request{
			Method: http.MethodPatch, Path: collection + "/" + url.PathEscape(o.Name) + query, ContentType: "application/merge-patch+json", Body: body,
		})
	}
	return stored, err
}

func (c *checker) comesAlong(kind string, matches func(*Object) bool) bool {
	return slices.ContainsFunc(c.objects, func(o *Object) bool { return o.Kind == kind && matches(o) })
}

func (c *checker) checkLive(ctx context.Context, o *Object, p *pod) error {
	if strings.Contains(o.APIVersion, ".config.k8s.io/") || strings.HasPrefix(o.APIVersion, "kubeadm.") {
		c.checkConfiguredGates(o, p) // a component's file, not the server's business
		return nil
	}
	collection, r, err := c.DryRun.locate(ctx, o, cmp.Or(o.Namespace, c.DryRun.Client.Namespace))
	if err != nil && kube.Code(err) != http.StatusForbidden {
		return err
	}
	group, _, _ := strings.Cut(o.APIVersion, "/")
	defines := func(crd *Object) bool {
		spec := child(crd.Node, "spec")
		return text(spec, "group") == group && text(child(spec, "names"), "kind") == o.Kind
	}
	if err == nil && collection == "" {
		if !c.comesAlong("CustomResourceDefinition", defines) {
			c.addUnserved(o)
		}
		return nil
	}
	body, jsonErr := yamlfile.JSON(o.Node)
	if jsonErr != nil {
		return fmt.Errorf("%s: line %d: %w", o.File.Name, o.Node.Line, jsonErr)
	}
	var stored []byte
	if err == nil {
		stored, err = c.DryRun.send(ctx, collection, o, body)
	}
	awaitsOther := err != nil && strings.Contains(err.Error(), "not found") && slices.ContainsFunc(c.objects, func(other *Object) bool {
		return other != o && (strings.Contains(err.Error(), `"`+other.Name+`"`) || other.Kind == "Namespace" && other.Name == o.Namespace)
	})
	unseen := func(why, fix string) {
		c.checkAgainstServer(o, p)
		c.add(o, o.Node, finding.Finding{Rule: finding.NotInspected, Severity: finding.Unknown, Message: "it was checked on paper only: " + why, Fix: fix})
	}
	switch code := kube.Code(err); {
	case err == nil:
		c.checkConfiguredGates(o, p)
		// A CRD in the same input replaces the schema that pruned the object.
		if !c.comesAlong("CustomResourceDefinition", defines) {
			return c.compare(o, p, stored)
		}
	case awaitsOther:
		c.checkAgainstServer(o, p)
	case code == http.StatusForbidden && strings.Contains(err.Error(), " cannot "):
		unseen(err.Error(), "grant create and patch on "+cmp.Or(r.Name, o.Kind)+"; a dry run stores nothing")
	case code >= http.StatusInternalServerError || strings.Contains(err.Error(), "does not support dry run"):
		unseen(err.Error(), "mend the server or its webhook, and try again")
	case code == 0 || code == http.StatusUnauthorized || code == http.StatusTooManyRequests:
		return err
	default:
		c.explainRefusal(o, p, err)
	}
	return nil
}

func (c *checker) explainRefusal(o *Object, p *pod, refusal error) {
	said := "the server says: " + refusal.Error()
	if o.Kind == "Secret" {
		said = "the server's reason is left out, as it can quote the Secret"
	}
	explained := false
	for _, use := range c.disabledUses(o, p) {
		parent := use.Path[:strings.LastIndexByte(use.Path, '.')]
		if blamed := strings.Contains(refusal.Error(), parent) || strings.Contains(refusal.Error(), use.Gate); blamed {
			c.addGated(o, use, true, said)
			explained = true
		} else {
			c.addGated(o, use, use.isRejected())
		}
	}
	if !explained {
		c.add(o, o.Node, finding.Finding{Rule: finding.RejectedObject, Severity: finding.Error, Message: "the server refuses " + o.String(), Evidence: []string{said}})
	}
}

func (c *checker) compare(o *Object, p *pod, stored []byte) error {
	var answer yaml.Node
	if err := yaml.Unmarshal(stored, &answer); err != nil || len(answer.Content) == 0 {
		return fmt.Errorf("%s: the server's answer is not an object", o)
	}
	var lost []lostField
	for pair := range slices.Chunk(o.Node.Content, 2) {
		if key := pair[0].Value; !slices.Contains([]string{"metadata", "status", "stringData", "<<"}, key) {
			lost = findLost(lost, key, pair[1], child(answer.Content[0], key))
		}
	}
	for _, use := range c.disabledUses(o, p) {
		kept := len(use.Uses(specAt(answer.Content[0], p), child)) > 0
		if !kept {
			c.addGated(o, use, false)
			// A dropped volume takes its mounts along, and a dropped action its hook.
			lost = slices.DeleteFunc(lost, func(l lostField) bool {
				return strings.HasPrefix(use.Path, l.path) || strings.HasPrefix(l.path, use.Path) || use.Gate == "ImageVolume" && strings.Contains(l.path, "volumeMounts")
			})
		}
	}
	for _, l := range lost {
		c.add(o, l.node, finding.Finding{
			Rule: finding.DroppedField, Severity: finding.Error, Missing: l.path, Message: "the server silently drops " + l.path,
			Evidence: []string{"no known feature gate explains it: it may be misspelt, newer than the server or its CRD, or removed by a webhook"},
			Fix:      "correct the field, or upgrade the CRD or the webhook",
		})
	}
	return nil
}

func specAt(object *yaml.Node, p *pod) *yaml.Node {
	route := "spec"
	if p != nil {
		route = p.path
	}
	for key := range strings.SplitSeq(route, ".") {
		object = child(object, key)
	}
	return object
}

type lostField struct {
	path string
	node *yaml.Node
}

// findLost appends what was sent and did not come back. Changed values are
// normalisation, and zero values are left out of answers.
func findLost(lost []lostField, at string, sent, stored *yaml.Node) []lostField {
	if sent.Alias != nil {
		sent = sent.Alias
	}
	switch {
	case stored == nil && !isZero(sent):
		return append(lost, lostField{at, sent})
	case stored == nil || stored.Kind != sent.Kind:
	case sent.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(sent.Content, 2) {
			if pair[0].Value != "<<" {
				lost = findLost(lost, at+"."+pair[0].Value, pair[1], exactChild(stored, pair[0].Value))
			}
		}
	case sent.Kind == yaml.SequenceNode:
		for i, item := range sent.Content {
			// Admission adds items, so the one that lost least is taken for its counterpart.
			path := fmt.Sprintf("%s[%d]", at, i)
			best := findLost(nil, path, item, nil)
			found := false
			for _, candidate := range stored.Content {
				if text(candidate, "name") == text(item, "name") {
					if missing := findLost(nil, path, item, candidate); !found || len(missing) < len(best) {
						best, found = missing, true
					}
				}
				if found && len(best) == 0 {
					break
				}
			}
			lost = append(lost, best...)
		}
	}
	return lost
}

// exactChild minds letter case, as the server does.
func exactChild(mapping *yaml.Node, key string) *yaml.Node {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == key {
			return pair[1]
		}
	}
	return nil
}

func isZero(node *yaml.Node) bool {
	switch node.Kind {
	case yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			if !isZero(pair[1]) {
				return false
			}
		}
		return true
	case yaml.SequenceNode:
		return len(node.Content) == 0
	default:
		return node.Tag == "!!null" || slices.Contains([]string{"", "0", "false", "no", "off"}, strings.ToLower(node.Value))
	}
}
