package preflight

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

// CheckImage judges an image as the image command would, and against this node.
func (n *Node) CheckImage(name string, image verify.Image, mend func(program string) string) (*verify.Checker, error) {
	c, err := n.checkImageAlone(name, image, mend, n.Plan.Mode.Value)
	if err != nil {
		return nil, err
	}
	if own, node := c.Loader.Env.Target, n.Loader.Env.Target; c.Host == nil {
		c.Add(finding.Finding{
			Rule: finding.WrongArchitecture, Severity: finding.Error, Subject: name,
			Message: fmt.Sprintf("the image is for %s, and the node is %s", own, node), Fix: "use the image for " + node.String(),
		})
	}
	// Tools that share the node's kernel state matter whoever uses them.
	for _, tool := range n.Catalog.Tools {
		if len(tool.BadVersions) > 0 && mayUse(c, tool.Name) {
			c.Require(c.Loader, verify.Demand{Names: []string{tool.Name}, Severity: finding.Warning})
		}
	}
	if mayUse(c, "iptables") {
		n.checkImageBackend(c)
	}
	n.checkCompression(c)
	level := verify.CPULevel(n.root)
	if len(image.Command) > 0 {
		if found, result := verify.Find(c.Loader, image.Command[:1]); result != nil {
			for _, o := range result.Objects {
				c.CheckCPU(found, o.Entry.File, level, nil)
			}
		}
	}
	image.Root.Walk("/", func(entry rootfs.Entry) {
		isOnPath := slices.Contains(c.Loader.Env.Path(), path.Dir(entry.Path))
		if e := entry.ELF(); e != nil && (isOnPath || e.Libc != nil && !strings.Contains(entry.Path, "glibc-hwcaps")) {
			c.CheckCPU(entry.Path, entry.File, level, nil)
		}
	})
	return c, nil
}

func (n *Node) checkImageAlone(name string, image verify.Image, mend func(program string) string, proxyMode string) (*verify.Checker, error) {
	c := image.Checker(name, n.Catalog, mend, n.Checker)
	if err := c.CheckImage(image, nil, verify.Choices{Mode: proxyMode, Features: n.options.Features}); err != nil {
		return nil, err
	}
	// A network provider may have a mode of the same name, which is chosen apart.
	isProxy := func(component verify.Running) bool { return component.Component == n.instance("kube-proxy").Component }
	tookMode := func(component verify.Running) bool {
		return proxyMode != "" && component.Mode == proxyMode && proxyMode != component.Modes[0].Name
	}
	if slices.ContainsFunc(c.Running, tookMode) && !slices.ContainsFunc(c.Running, isProxy) {
		return n.checkImageAlone(name, image, mend, "")
	}
	return c, nil
}
