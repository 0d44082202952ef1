package manifest

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/loader"
	"github.com/kubeneeds/kubeneeds/internal/mounts"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
	"github.com/kubeneeds/kubeneeds/internal/shell"
	"github.com/kubeneeds/kubeneeds/internal/shellword"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

// checkImages judges each container in its image, and returns the images' own roots.
func (c *checker) checkImages(ctx context.Context, p *pod) (map[*podContainer]*rootfs.Root, error) {
	roots := map[*podContainer]*rootfs.Root{}
	for _, container := range p.containers {
		name := text(container.node, "image")
		if c.Images == nil || name == "" {
			continue
		}
		image, err := c.Images(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", p.File.Name, child(container.node, "image").Line, err)
		}
		roots[container] = image.Root
		c.checkContainer(p, container, image)
	}
	return roots, nil
}

var variableReference = regexp.MustCompile(`\$\([A-Za-z_]\w*\)`)

// configure lays a container's settings over its image's.
func configure(p *pod, container *podContainer, image verify.Image) verify.Image {
	image.Dir = cmp.Or(text(container.node, "workingDir"), image.Dir)
	image.Env = slices.Clone(image.Env)
	values := map[string]string{}
	for _, variable := range items(container.node, "env") {
		value := text(variable, "value")
		if child(variable, "valueFrom") != nil {
			value = shell.Opaque
		}
		image.Env = append(image.Env, text(variable, "name")+"="+value)
		values["$("+text(variable, "name")+")"] = value
	}
	setting := func(key string) string {
		return cmp.Or(text(child(container.node, "securityContext"), key), text(child(p.spec, "securityContext"), key))
	}
	if user := setting("runAsUser"); user != "" {
		image.User = strings.TrimSuffix(user+":"+setting("runAsGroup"), ":")
	}
	if command := container.commandLine(); len(items(container.node, "command")) > 0 {
		image.Command = command
	} else if len(command) > 0 {
		image.Command = slices.Concat(image.Command[:image.EntrypointLength], command)
	}
	image.Command = slices.Clone(image.Command)
	for i, word := range image.Command {
		image.Command[i] = variableReference.ReplaceAllStringFunc(word, func(reference string) string { return cmp.Or(values[reference], reference) })
	}
	return image
}

// mountOver returns the image under the container's mounts, and the mount points
// whose content is not known. Those keep showing the image's files.
func (c *checker) mountOver(container *podContainer, image *rootfs.Root) (*rootfs.Root, []string) {
	overlay := image.Overlay()
	var opaque []string
	outerFirst := func(a, b *mount) int { return len(a.destination) - len(b.destination) }
	for _, m := range slices.SortedStableFunc(slices.Values(container.mounts), outerFirst) {
		if c.Host != nil && m.hostPath() != nil {
			if entry, err := c.Host.Loader.Root.Stat(m.source()); err == nil {
				overlay.Mount(m.destination, entry)
				continue
			}
		}
		opaque = append(opaque, m.destination)
	}
	return overlay.Root, opaque
}

func (c *checker) checkContainer(p *pod, container *podContainer, image verify.Image) {
	image = configure(p, container, image)
	var opaque []string
	image.Root, opaque = c.mountOver(container, image.Root)
	name := text(container.node, "image")
	v := image.Checker(name, c.Catalog, func(program string) string {
		return "kubeneeds bundle " + shellword.Quote(program) + " --from <the image it came from> --onto " + shellword.Quote(name) + " --to oci:./fixed"
	}, c.Host)
	v.Loader.Env.Where = "in the container"
	reported := 0
	flush := func(at *yaml.Node) {
		target, findings := v.Result()
		for _, f := range findings[reported:] {
			c.add(p.Object, at, underMounts(f, container, opaque))
		}
		reported, c.checked = len(findings), c.checked+min(1, target.Checked)
	}
	if len(image.Command) > 0 {
		v.Require(v.Loader, verify.Command(image.Command, "the container's command needs it"))
		container.modules = goModules(v.Loader, image.Command[0])
	}
	v.CheckComponents(c.Choices, false)
	if len(v.Running) > 0 && c.Host != nil {
		v.SurveyPath()
	}
	for _, f := range mounts.CheckNeeded(v, container.hostMounts(), text(p.spec, "hostNetwork") == "true") {
		v.Add(f)
	}
	flush(cmp.Or(child(container.node, "command"), container.node))
	lifecycle := child(container.node, "lifecycle")
	for _, key := range []string{"startupProbe", "livenessProbe", "readinessProbe", "postStart", "preStop"} {
		action := child(cmp.Or(child(container.node, key), child(lifecycle, key)), "exec")
		if command := texts(action, "command"); len(command) > 0 {
			v.Require(v.Loader, verify.Command(command, "the container's "+key+" needs it"))
			flush(action)
		}
	}
}

func goModules(l *loader.Loader, command string) map[string]string {
	found, _ := l.LookPath(command)
	if entry, err := l.Root.Stat(l.Env.Abs(found)); err == nil && entry.GoIdentity() != nil {
		return entry.GoIdentity().Modules
	}
	return nil
}

// underMounts doubts a finding that a volume of unknown content could change.
func underMounts(f finding.Finding, container *podContainer, opaque []string) finding.Finding {
	f.Message = "container " + container.name + ": " + f.Message
	places := []string{f.Subject, f.Missing}
	for _, line := range f.Evidence {
		if list, ok := strings.CutPrefix(line, "searched: "); ok {
			places = append(places, strings.FieldsFunc(list, func(c rune) bool { return c == ',' || c == ' ' })...)
		}
	}
	for _, point := range opaque {
		inside := func(place string) bool { return path.IsAbs(place) && mounts.Within(place, point) }
		if f.Rule != finding.MissingMount && f.Severity.AtLeast(finding.Warning) && slices.ContainsFunc(places, inside) {
			f.Rule = finding.NotInspected
			f.Severity = finding.Unknown
			f.Fix = "for a hostPath volume, give a node's root directory with --host"
			f.Evidence = append(f.Evidence, "the volume at "+point+" may supply it")
		}
	}
	return f
}
