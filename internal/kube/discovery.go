package kube

import (
	"context"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Resource is a kind of object that the server serves.
type Resource struct {
	Name, Kind string
	Namespaced bool

	groupPath string
}

// Collection returns the path at which objects of this kind are created.
func (r Resource) Collection(namespace string) string {
	if r.Namespaced {
		return r.groupPath + "/namespaces/" + url.PathEscape(namespace) + "/" + r.Name
	}
	return r.groupPath + "/" + r.Name
}

var apiVersionPattern = regexp.MustCompile(`^(\w[-.\w]*/)?\w[-\w]*$`)

// Resource asks whether the server serves a kind. It remembers the answers, and
// is not safe for concurrent use.
func (c *Client) Resource(ctx context.Context, apiVersion, kind string) (resource Resource, served bool, err error) {
	if !apiVersionPattern.MatchString(apiVersion) {
		return Resource{}, false, nil
	}
	groupPath := "/apis/" + apiVersion
	if !strings.Contains(apiVersion, "/") {
		groupPath = "/api/" + apiVersion
	}
	resources, known := c.resources[groupPath]
	if !known {
		list, err := Get[struct{ Resources []Resource }](ctx, c, groupPath)
		if err != nil && Code(err) != http.StatusNotFound {
			return Resource{}, false, err
		}
		resources = list.Resources
		c.resources[groupPath] = resources
	}
	// A subresource, such as pods/status, has its parent's kind.
	i := slices.IndexFunc(resources, func(r Resource) bool { return r.Kind == kind && !strings.Contains(r.Name, "/") })
	if i < 0 {
		return Resource{}, false, nil
	}
	resource = resources[i]
	resource.groupPath = groupPath
	return resource, true, nil
}
