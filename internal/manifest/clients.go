package manifest

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/history"
	"github.com/kubeneeds/kubeneeds/internal/kube"
)

// checkClients judges what a pod's programs will ask of the server once they run.
func (c *checker) checkClients(ctx context.Context, p *pod) error {
	if c.Server == nil || c.Catalog == nil {
		return nil
	}
	for _, container := range p.containers {
		for _, client := range c.Catalog.Clients {
			who, ok := container.identifyAs(client)
			if !ok {
				continue
			}
			f, unmet, err := c.judgeClient(ctx, client)
			if err != nil {
				return err
			}
			if unmet {
				f.Message = fmt.Sprintf("container %s: %s %s", container.name, who, f.Message)
				c.add(p.Object, container.node, f)
			}
		}
	}
	return nil
}

// identifyAs names the part of the container that is the client, if any is.
func (c *podContainer) identifyAs(client *catalog.Client) (who string, ok bool) {
	if !strings.Contains(strings.Join(c.commandLine(), " "), client.Argument) {
		return "", false
	}
	if version := c.modules[client.Module]; client.MatchesVersion(version) {
		return client.Module + " " + version, true
	}
	image := text(c.node, "image")
	return image, client.MatchesImage(image)
}

func (c *checker) judgeClient(ctx context.Context, client *catalog.Client) (f finding.Finding, unmet bool, err error) {
	series := c.Server.Version.Series()
	f = finding.Finding{
		Rule: finding.UnservedAPI, Severity: client.Severity.Level(), Missing: client.API + client.Gate,
		Fix: "run a version of it that suits Kubernetes " + series,
	}
	if client.Without != "" {
		f.Evidence = append(f.Evidence, "without it: "+client.Without)
	}
	if client.Source != "" {
		f.Evidence = append(f.Evidence, "known from "+client.Source)
	}
	if client.Gate != "" {
		f.Message = fmt.Sprintf("relies on feature gate %s, which is off in this %s server", client.Gate, series)
		return f, !c.Server.enabled(client.Gate), nil
	}
	f.Message = fmt.Sprintf("uses %s, which Kubernetes %s does not serve", client.API, series)
	apiVersion, kind, _ := strings.Cut(client.API, " ")
	served, err := c.Server.serves(ctx, apiVersion, kind)
	return f, !served, err
}

// serves asks the real server if it can. On paper, a custom resource counts as served.
func (s *Server) serves(ctx context.Context, apiVersion, kind string) (bool, error) {
	if s.Client != nil {
		if _, served, err := s.Client.Resource(ctx, apiVersion, kind); kube.Code(err) != http.StatusForbidden {
			return served, err
		}
	}
	versions, builtIn := history.Served(apiVersion, kind)
	return !builtIn || versions.Contains(s.Version), nil
}
