# Go packages that choose a program's name at run time, known by their functions.
schemaVersion: 1
libraries:
  - name: kubernetes-iptables
    signature: [k8s.io/kubernetes/pkg/util/iptables.(*runner).runContext, k8s.io/kubernetes/pkg/util/iptables.(*runner).run]
    programs: [iptables, ip6tables]
    source: k8s.io/kubernetes/pkg/util/iptables
  - name: kubernetes-iptables-restore
    signature: k8s.io/kubernetes/pkg/util/iptables.(*runner).restoreInternal
    programs: [iptables-restore, ip6tables-restore, iptables-save, ip6tables-save]
    source: k8s.io/kubernetes/pkg/util/iptables
  - name: kubernetes-ipset
    signature: [k8s.io/kubernetes/pkg/proxy/ipvs/ipset.(*runner).createSet, k8s.io/kubernetes/pkg/util/ipset.(*runner).createSet]
    programs: ipset
    source: k8s.io/kubernetes/pkg/proxy/ipvs/ipset
  - name: kubernetes-conntrack
    signature:
      - k8s.io/kubernetes/pkg/util/conntrack.Exec
      - k8s.io/kubernetes/pkg/proxy/conntrack.Exec
      - k8s.io/kubernetes/pkg/proxy/conntrack.(*execCT).exec
    programs: conntrack
    source: k8s.io/kubernetes/pkg/proxy/conntrack
  - name: knftables
    signature: [sigs.k8s.io/knftables.newInternal, github.com/danwinship/knftables.newInternal]
    programs: nft
    source: sigs.k8s.io/knftables
  - name: go-iptables
    signature: [github.com/coreos/go-iptables/iptables.New, github.com/coreos/go-iptables/iptables.NewWithProtocol]
    programs: [iptables, ip6tables]
    source: github.com/coreos/go-iptables
  - name: mount-utils
    signature: [k8s.io/mount-utils.(*Mounter).doMount, k8s.io/utils/mount.(*Mounter).doMount]
    programs: [mount, umount]
    source: k8s.io/mount-utils
  - name: mount-utils-format
    signature:
      - k8s.io/mount-utils.(*SafeFormatAndMount).formatAndMountSensitive
      - k8s.io/utils/mount.(*SafeFormatAndMount).formatAndMountSensitive
    programs: [blkid, fsck, mkfs.ext4, mkfs.xfs]
    source: k8s.io/mount-utils
  - name: moby-ipvs
    signature: github.com/moby/ipvs.setup
    programs: modprobe
    source: github.com/moby/ipvs

interpreters: [python*, perl*, ruby*, java, php*]
injectedLibraries: [libcuda.so*, libnvidia-*.so*, libnvcuvid.so*, libnvoptix.so*]

launchers:
  - name: go-runner
    detect: {main: [k8s.io/release/images/build/go-runner, k8s.io/kubernetes/build/go-runner]}
    valueFlags: [-log-file, --log-file]
  - {name: kube-log-runner, valueFlags: [-log-file, --log-file, -log-file-size, --log-file-size, -log-file-age, --log-file-age]}
  - {name: [tini, tini-static, dumb-init, catatonit, docker-init], valueFlags: [-p, -e, -r, --rewrite]}
  - {name: env, valueFlags: [-u, --unset, -C, --chdir]}
  - {name: [nohup, setsid]}
  - {name: nice, valueFlags: [-n, --adjustment]}
  - {name: timeout, valueFlags: [-s, --signal, -k, --kill-after, -t], operands: 1}
  - {name: [gosu, su-exec], operands: 1}
  - {name: chroot, operands: 1, host: true}
  - name: nsenter
    valueFlags: [-t, --target, -S, --setuid, -G, --setgid]
    hostFlags: [-m, --mount, -a, --all, -r, --root]
