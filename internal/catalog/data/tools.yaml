schemaVersion: 1
tools:
  - name: iptables
    programs: [iptables, ip6tables, iptables-*, ip6tables-*, xtables-*-multi]
    files: [xtables-*multi, libxtables.so*]
    versionPattern: '\x00(1\.[4-9]\.\d+)\x00'
    plugins: {library: libxtables.so, dir: xtables, variable: XTABLES_LIBDIR}
    wrapper:
      detect:
        main: [github.com/kubernetes-sigs/iptables-wrappers, sigs.k8s.io/iptables-wrappers]
        script: [legacy, nft]
      backends: [iptables-legacy or xtables-legacy-multi, iptables-nft or xtables-nft-multi]
    badVersions:
      - versions: 1.8.0..1.8.3
        unless: xtables-legacy-multi
        severity: warning
        why: its nft backend mishandles the rules that Kubernetes writes
        source: github.com/kubernetes-sigs/iptables-wrappers
      - versions: 1.8.10
        severity: warning
        why: checking a rule with -C is broken, so rules are added twice
        source: github.com/cloudnativelabs/kube-router/issues/1789
    needs:
      - kind: plugin
        of: iptables
        name: libxt_standard.so
        why: it implements -j
        without: no rule with a target can be added

  - name: nft
    packages: {default: nftables}
    files: nft
    versionPattern: '\x00([01]\.\d+\.\d+)\x00'
    badVersions:
      - versions: ..1.0.0
        why: kube-proxy and knftables refuse an nft older than 1.0.1
        source: sigs.k8s.io/knftables
      - versions: 1.1.3
        severity: warning
        why: kube-proxy before 1.36 is not compatible with it
        source: github.com/kubernetes/kubernetes/pull/137501
      - versions: ..1.1.2
        beside: 1.1.3..
        severity: warning
        why: it crashes on reading sets that a newer nft on the node has made
        source: github.com/kubernetes/kubernetes/issues/136786
      - versions: 1.0.3..
        beside: ..0.9.8
        severity: warning
        why: the rules that it writes crash an older nft on the node
        source: k8s.io/kubernetes/pkg/proxy/nftables

  - name: ipset
    files: [ipset, libipset.so*]
    versionPattern: '\x00([4-9]\.\d+)\x00'
    badVersions:
      - versions: ..5.99
        why: kube-proxy refuses an ipset older than 6.0
        source: k8s.io/kubernetes/pkg/proxy/ipvs
      - versions: ..7.11
        beside: 7.17..
        severity: warning
        why: it cannot list sets that the newer ipset makes at a newer revision
        source: github.com/projectcalico/calico/issues/8372
      - versions: 7.17..
        beside: ..7.11
        severity: warning
        why: an older ipset on the node cannot list the sets that it makes
        source: github.com/projectcalico/calico/issues/8372

  - name: conntrack
    packages: {default: conntrack-tools, apt: conntrack}
    data: [/etc/protocols]

  - name: modprobe
    programs: [modprobe, lsmod, insmod, rmmod, modinfo, depmod, kmod]
    files: [kmod, modprobe]
    packages: {default: kmod}

  - name: busybox
    files: [busybox, busybox-*, busybox.*]

  - name: mount
    programs: [mount, umount]
    packages: {default: util-linux, apt: mount}
    helpers: [mount.*, umount.*]

  - name: blkid
    packages: {default: util-linux, apk: blkid}
    notBusyBox: it takes no -p or -o option and exits 0, so a formatted volume is taken for one that cannot be used

  - name: losetup
    packages: {default: util-linux, apt: mount, apk: losetup}
    notBusyBox: it has no --show option

  - name: fsck
    packages: {default: util-linux}
    helpers: fsck.*

  - name: util-linux
    programs: [blockdev, nsenter]

  - name: e2fsprogs
    programs: [mkfs.ext*, fsck.ext*, mke2fs, e2fsck, resize2fs, dumpe2fs, lsattr]
    data: [/etc/mke2fs.conf]

  - name: mkfs.xfs
    packages: {default: xfsprogs}
    files: mkfs.xfs
    versionPattern: '\x00([3-9]\.\d+\.\d+)\x00'
    badVersions:
      - versions: 5.15..
        kernel: ..5.9
        severity: warning
        why: by default it makes file systems with bigtime and inobtcount, which this kernel cannot mount
        source: github.com/kubernetes-sigs/aws-ebs-csi-driver/issues/1972
      - versions: 6.5..
        kernel: 5.10..5.18
        severity: warning
        why: by default it makes file systems with nrext64, which this kernel cannot mount unless its vendor added that
        source: github.com/openebs/zfs-localpv/pull/759

  - name: xfsprogs
    programs: [fsck.xfs, xfs_*]

  - name: nfs
    programs: [mount.nfs*, umount.nfs*]
    packages: {default: nfs-utils, apt: nfs-common, zypper: nfs-client}
    data: [/etc/netconfig, /etc/protocols, /etc/services]

  - name: iscsiadm
    packages: {default: open-iscsi, dnf: iscsi-initiator-utils}

  - name: getsubids
    packages: {default: shadow, apt: uidmap, dnf: shadow-utils-subid}

  - name: ip
    programs: [ip, tc]
    packages: {default: iproute2, dnf: iproute}

  - name: systemd
    programs: [systemd-run, journalctl]
