//go:build e2e

package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
)

// guestImage returns an initramfs with Debian's kernel modules, kubeneeds, the tools
// and the programs at these paths.
func (l *lab) guestImage(t testing.TB, programs ...string) string {
	t.Helper()
	dir := t.TempDir()
	shell(t, dir, `kubeneeds bundle bash socat strace ip depmod mount umount $TOOLS $PROGRAMS --to root >/dev/null
		cd root; mkdir -p proc sys dev run tmp boot etc busybox lab/log lib/modules
		[[ -e sbin ]] || ln -s usr/sbin sbin # the kernel starts /sbin/modprobe
		cp /bin/busybox "$(command -v kubeneeds)" bin; ln -s bash bin/sh
		for applet in $(busybox --list); do ln -s /bin/busybox busybox/$applet; done
		cp /etc/protocols etc; printf '127.0.0.1 localhost\n10.200.0.1 lab-node\n' >etc/hosts
		install "$PROJECT/e2e/testdata/guest-init.sh" init
		cp $LAB/pki/apiserver.crt lab
		sed -e 's|"https://127.0.0.1:6443"|"https://10.0.2.2:6443", tls-server-name: kubernetes|' -e "s|$LAB/pki|/lab|" $LAB/admin.conf >lab/admin.conf
		cp $KERNEL/boot/config-* boot
		(cd $KERNEL; cp -r --parents lib/modules/*/{modules.*,kernel/{net,lib,crypto,drivers/{virtio,block/zram,net/*.ko},mm}} "$OLDPWD")
		depmod -b . $(ls lib/modules)
		find . | cpio --quiet -oH newc >../initramfs`,
		"TOOLS="+strings.Join(proxyTools, " "), "LAB="+l.dir, "KERNEL="+debianRoot("kernel"), "PROGRAMS="+strings.Join(programs, " "))
	return dir + "/initramfs"
}

// bootGuest makes an emulated machine the lab's node until the test ends. It runs
// Debian's kernel, which has IPVS, loadable modules and cgroup v2, and its network
// ends in the lab. It has one CPU: with two, QEMU 7.2 now and then freezes without a
// word while the kernel patches its own code.
func (l *lab) bootGuest(t testing.TB, image, kernelArgs string) {
	t.Helper()
	l.shell(t, fmt.Sprintf(`: >log/guest.log
		setsid qemu-system-x86_64 -accel tcg -smp 1 -m 2048 -nodefaults -display none -no-reboot -serial stdio \
		-kernel %s/boot/vmlinuz-* -initrd %s -append 'console=ttyS0 quiet panic=-1 mitigations=off %s' \
		-nic user,model=virtio-net-pci,ipv6=off,hostfwd=tcp:127.0.0.1:2222-:22 </dev/null &>log/guest.log & echo $! >guest.pid`,
		debianRoot("kernel"), image, kernelArgs))
	l.hasGuest = true
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(l.onNode(t, "tail -n 8 log/*.log | cut -c-400").stdout)
		}
		l.hasGuest = false
		l.shell(t, "kill -KILL $(<guest.pid) || true; while kill -0 $(<guest.pid) 2>/dev/null; do sleep 0.1; done")
	})
	l.await(t, "grep -q 'guest is up' log/guest.log || ! kill -0 $(<guest.pid)")
	l.shell(t, "grep -q 'guest is up' log/guest.log || { head -n 20 log/guest.log; exit 1; }")
}

// onNode runs a script in the guest if there is one, and else in the lab.
func (l *lab) onNode(t testing.TB, script string) outcome {
	t.Helper()
	if !l.hasGuest {
		return l.run(t, script)
	}
	cmd := l.command("socat -t 150 - TCP:127.0.0.1:2222,shut-none")
	cmd.Stdin = strings.NewReader(script + "\x00")
	answer := runCommand(t, cmd).stdout
	cut := strings.LastIndexByte(answer, '\n') + 1
	status, err := strconv.Atoi(answer[cut:])
	if err != nil {
		return outcome{status: -1, stderr: "the guest did not answer"}
	}
	return outcome{status: status, stdout: answer[:cut]}
}
