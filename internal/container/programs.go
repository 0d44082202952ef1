package container

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/loader"
	"github.com/kubeneeds/kubeneeds/internal/mounts"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
	"github.com/kubeneeds/kubeneeds/internal/shellword"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

// checkPrograms judges a node component's tools in the container's live root.
func (v *view) checkPrograms(node *verify.Checker, cache rootfs.Cache) *verify.Checker {
	known := node.Catalog
	mend := func(program string) string {
		return "remove the mount that hides it, or mend the image: kubeneeds bundle " + shellword.Quote(program) + " --onto <the image> --to <a new image>"
	}
	none := verify.New(v.String(), loader.New(rootfs.Empty(), loader.Env{}), known, mend)
	if v.root == nil || v.Mounts == nil {
		return none
	}
	root, err := cache.OpenDir(v.rootDir())
	if err != nil {
		return none
	}
	env := loader.Env{Vars: strings.Split(v.host.Text(v.proc("environ")), "\x00"), Where: "in the container"}
	c := verify.New(v.String(), loader.New(root, env), known, mend)
	c.Kernel = node.Kernel
	pid := fmt.Sprint(v.PID)
	for _, process := range append([]string{pid}, v.children()...) {
		args := arguments(v.host, process)
		exe, err := v.host.Lstat("/proc/" + process + "/exe")
		if err != nil {
			continue
		}
		// A script is its interpreter's first argument.
		for _, command := range [][]string{append([]string{exe.Link}, args[1:]...), args[1:]} {
			entry, err := root.Stat(cmp.Or(command[:min(1, len(command))]...))
			if err == nil && entry.Mode.IsRegular() && len(verify.Components(known, root, entry)) > 0 {
				c.Require(c.Loader, verify.Command(command, "the container runs it"))
			}
		}
	}
	c.CheckComponents(verify.Choices{}, false)
	if len(c.Running) > 0 {
		c.SurveyPath()
	}
	v.findings = append(v.findings, mounts.CheckNeeded(c, v.Mounts, v.mayWriteLegacyRules())...)
	v.checkLock(c)
	return c
}

// children are what a launcher such as go-runner has started, from any thread.
func (v *view) children() []string {
	const most = 16
	var pids []string
	for _, list := range v.host.Glob(v.proc("task/*/children")) {
		pids = append(pids, strings.Fields(v.host.Text(list))...)
	}
	return pids[:min(len(pids), most)]
}

func (v *view) checkLock(c *verify.Checker) {
	for _, m := range v.Mounts {
		if entry, err := v.root.Stat(m.Destination); err != nil || !entry.Mode.IsDir() || mounts.Canonical(m.Source) != mounts.LockFile {
			continue
		}
		f := finding.Finding{
			Rule:     finding.MountType,
			Severity: finding.Warning,
			Subject:  m.Destination,
			Message:  m.Source + " is a directory, and legacy iptables needs a file there",
			Evidence: []string{"the nft backend takes no lock, so this container is not harmed; a pod that asks for a file there will not start"},
			Fix:      "give the volume type FileOrCreate, remove the directory on the host, and restart the pods that mount it",
		}
		if mounts.MayUseLock(c) {
			f.Severity, f.Evidence = finding.Error, nil
		}
		c.Add(f)
	}
}

// mayWriteLegacyRules reports whether the container can change the host's
// tables of legacy iptables, and any exist. Many images only carry the tool.
func (v *view) mayWriteLegacyRules() bool {
	const netAdmin = 1 << 12
	if !v.sharesNamespace("net") || v.host.Text(v.proc("net/ip_tables_names")) == "" {
		return false
	}
	var capabilities uint64
	_, rest, _ := strings.Cut(v.host.Text(v.proc("status")), "CapEff:")
	_, err := fmt.Sscanf(rest, "%x", &capabilities)
	return err == nil && capabilities&netAdmin != 0
}
