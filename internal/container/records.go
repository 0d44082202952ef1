package container

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/mounts"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

func readJSON[T any](root *rootfs.Root, name string) (value T, ok bool) {
	content, err := root.ReadFile(name)
	return value, err == nil && json.Unmarshal(content, &value) == nil
}

func propagationOf(options ...string) string {
	switch text := strings.Join(options, ","); {
	case strings.Contains(text, "shared"):
		return "Bidirectional"
	case strings.Contains(text, "slave"):
		return "HostToContainer"
	}
	return ""
}

// dockerDataRoot returns where a daemon with these arguments keeps its records.
func dockerDataRoot(host *rootfs.Root, dockerd []string) string {
	configFile, _ := verify.FlagValue(dockerd, "--config-file")
	flag, _ := verify.FlagValue(dockerd, "--data-root")
	config, _ := readJSON[struct {
		DataRoot string `json:"data-root"`
	}](host, cmp.Or(configFile, "/etc/docker/daemon.json"))
	return cmp.Or(flag, config.DataRoot, "/var/lib/docker")
}

func listDocker(host *rootfs.Root, dataRoot string) []*Container {
	type record struct {
		ID, Name string
		State    struct {
			Running bool
			PID     int
		}
		Config      struct{ Labels map[string]string }
		MountPoints map[string]struct{ Type, Source, Destination, Propagation string }
	}
	var containers []*Container
	for _, file := range host.Glob(dataRoot + "/containers/*/config.v2.json") {
		r, _ := readJSON[record](host, file)
		c := &Container{PID: r.State.PID, Mounts: []mounts.Mount{}}
		// A record can outlive its daemon, and its PID then be another's.
		if !r.State.Running || !strings.Contains(host.Text(c.proc("cgroup"))+host.Text(c.proc("mountinfo")), r.ID) {
			continue
		}
		c.setNames(r.Config.Labels, "Docker container "+strings.TrimPrefix(r.Name, "/"))
		for _, m := range r.MountPoints {
			if m.Type == "bind" {
				c.Mounts = append(c.Mounts, mounts.Mount{
					Source:      m.Source,
					Destination: m.Destination,
					Propagation: propagationOf(m.Propagation),
				})
			}
		}
		containers = append(containers, c)
	}
	return containers
}

// conmonContainer reads the OCI bundle that a conmon process of Podman or CRI-O names.
func conmonContainer(host *rootfs.Root, conmon []string) *Container {
	flag := func(name string) string {
		value, _ := verify.FlagValue(conmon, name)
		return value
	}
	spec, ok := readJSON[struct {
		Annotations map[string]string
		Mounts      []struct {
			Type, Source, Destination string
			Options                   []string
		}
	}](host, flag("-b")+"/config.json")
	pid, err := strconv.Atoi(host.Text(flag("-p")))
	if !ok || err != nil || spec.Annotations["io.kubernetes.cri-o.ContainerType"] == "sandbox" {
		return nil
	}
	c := &Container{PID: pid, Mounts: []mounts.Mount{}}
	c.setNames(spec.Annotations, "Podman container "+flag("-n"))
	for _, m := range spec.Mounts {
		// Podman's own files, such as /etc/hosts, lie in its user data.
		isBind := m.Type == "bind" || slices.Contains(m.Options, "rbind") || slices.Contains(m.Options, "bind")
		if isBind && !strings.Contains(m.Source, "/userdata/") {
			c.Mounts = append(c.Mounts, mounts.Mount{
				Source:      m.Source,
				Destination: m.Destination,
				Propagation: propagationOf(m.Options...),
			})
		}
	}
	return c
}
