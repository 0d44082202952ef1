package manifest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/kube"
	"github.com/kubeneeds/kubeneeds/internal/yamlfile"
)

func (c *checker) comesAlong(kind string, matches func(*Object) bool) bool {
	return slices.ContainsFunc(c.objects, func(o *Object) bool { return o.Kind == kind && matches(o) })
}

func (c *checker) checkLive(ctx context.Context, o *Object, p *pod) error {
	if strings.Contains(o.APIVersion, ".config.k8s.io/") || strings.HasPrefix(o.APIVersion, "kubeadm.") {
		c.checkConfiguredGates(o, p) // a component's file, not the server's business
		return nil
	}
	client := c.Server.Client
	r, served, err := client.Resource(ctx, o.APIVersion, o.Kind)
	if err != nil && kube.Code(err) != http.StatusForbidden {
		return err
	}
	group, _, _ := strings.Cut(o.APIVersion, "/")
	defines := func(crd *Object) bool {
		spec := child(crd.Node, "spec")
		return text(spec, "group") == group && text(child(spec, "names"), "kind") == o.Kind
	}
	if err == nil && !served {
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
		stored, err = send(ctx, client, r.Collection(cmp.Or(o.Namespace, client.Namespace)), o, body)
	}
	awaitsOther := says(err, "not found") && slices.ContainsFunc(c.objects, func(other *Object) bool {
		return other != o && (strings.Contains(err.Error(), `"`+other.Name+`"`) || other.Kind == "Namespace" && other.Name == o.Namespace)
	})
	unseen := func(why, fix string) {
		c.checkAgainstServer(o, p)
		c.add(o, o.Node, finding.Finding{
			Rule:     finding.NotInspected,
			Severity: finding.Unknown,
			Message:  "it was checked on paper only: " + why,
			Fix:      fix,
		})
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
	case errors.Is(err, errNoRoom):
		unseen(err.Error(), "try it in a namespace with room")
	case kube.LacksPermission(err):
		unseen(err.Error(), "grant create and patch on "+cmp.Or(r.Name, o.Kind)+"; a dry run stores nothing")
	case code >= http.StatusInternalServerError || says(err, "does not support dry run"):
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
			c.addGated(o, use, use.isRejectedBy(c.Server.Version))
		}
	}
	if !explained {
		c.add(o, o.Node, finding.Finding{
			Rule:     finding.RejectedObject,
			Severity: finding.Error,
			Message:  "the server refuses " + o.String(),
			Evidence: []string{said},
		})
	}
}
