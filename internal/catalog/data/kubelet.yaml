schemaVersion: 1
components:
  - name: kubelet
    summary: runs the node's pods
    place: host
    followsKubernetes: true
    detect:
      go: [k8s.io/kubernetes/cmd/kubelet/app.NewKubeletCommand]
    features:
      - {name: iptables-chains, default: true}
      - {name: ipv6}
      - {name: protect-kernel-defaults}
      - {name: block-volumes}
      - {name: kubelet-account}
      - {name: log-query}
      - {name: quota-monitoring}
      - {name: nfs}
      - {name: iscsi}
      - {name: fibre-channel}
      - {name: ceph}
    needs:
      - name: mount
        why: mounts Secret, projected and subPath volumes
        without: pods with a service account token do not start
        source: k8s.io/mount-utils
      - name: umount
        why: unmounts volumes
        without: deleted pods are never cleaned up
        source: k8s.io/mount-utils
      - name: [iptables, ip6tables]
        feature: iptables-chains
        severity: note
        why: creates the KUBE-IPTABLES-HINT and KUBE-FIREWALL chains
        without: a line in the log; pods and Services work
        source: k8s.io/kubernetes/pkg/kubelet
      - name: systemd-run
        severity: note
        why: keeps FUSE daemons alive across its own restarts
        without: it mounts directly
        source: k8s.io/mount-utils
      - name: losetup
        feature: block-volumes
        why: holds raw block volumes open
        without: pods with raw block volumes do not start
        source: k8s.io/kubernetes/pkg/volume/util/volumepathhandler
      - &getsubids
        name: getsubids
        versions: 1.30..1.34
        feature: kubelet-account
        why: reads the ID range for user namespaces, if an account named kubelet exists
        without: it exits
        source: k8s.io/kubernetes/pkg/kubelet
      - <<: *getsubids
        versions: 1.35..
        severity: warning
        without: it exits, or from 1.35.11, 1.36.7 and 1.37.3 ignores that account's range
      - name: journalctl
        versions: 1.27..
        feature: log-query
        severity: warning
        why: answers node log queries
        without: the queries fail
        source: k8s.io/kubernetes/pkg/kubelet
      - name: [/usr/sbin/xfs_quota or /sbin/xfs_quota or /bin/xfs_quota, /usr/bin/lsattr]
        feature: quota-monitoring
        severity: warning
        why: measures emptyDir volumes by project quota
        without: it walks the directories
        source: k8s.io/kubernetes/pkg/volume/util/fsquota
      - name: /sbin/mount.nfs or mount.nfs
        feature: nfs
        why: mount starts it for NFS volumes
        without: pods with NFS volumes do not start
        source: k8s.io/kubernetes/pkg/volume/nfs
      - name: [iscsiadm, blkid]
        feature: iscsi
        why: attaches and probes iSCSI volumes
        without: pods with iSCSI volumes do not start
        source: k8s.io/kubernetes/pkg/volume/iscsi
      - kind: kernel
        name: iscsi_tcp
        feature: iscsi
        why: carries iSCSI sessions
        without: iscsiadm cannot log in
        source: github.com/longhorn/longhorn/issues/8697
      - name: [multipath, blockdev]
        feature: fibre-channel
        severity: warning
        why: flushes devices when it detaches them
        without: devices are left behind
        source: k8s.io/kubernetes/pkg/volume/fc
      - name: rbd
        versions: ..1.30
        feature: ceph
        why: maps in-tree Ceph volumes
        without: pods with them do not start
        source: k8s.io/kubernetes/pkg/volume/rbd
      - kind: sysctl
        name: net.ipv4.ip_forward
        value: "1"
        why: routes the pods' traffic; neither it nor kube-proxy's iptables and nftables modes turn this on
        without: pods reach nothing beyond their node
        source: k8s.io/kubernetes/cmd/kubeadm/app/preflight
      - kind: sysctl
        name: net.ipv6.conf.default.forwarding
        value: "1"
        feature: ipv6
        why: routes the pods' IPv6 traffic
        without: pods reach nothing beyond their node over IPv6
        source: k8s.io/kubernetes/cmd/kubeadm/app/preflight
      - kind: sysctl
        name: [vm.overcommit_memory, kernel.panic_on_oops]
        value: "1"
        <<: &protected
          feature: protect-kernel-defaults
          why: with protectKernelDefaults it does not set this itself
          without: it exits
          source: k8s.io/kubernetes/pkg/kubelet/cm
      - {kind: sysctl, name: vm.panic_on_oom, value: "0", <<: *protected}
      - {kind: sysctl, name: kernel.panic, value: "10", <<: *protected}
      - {kind: sysctl, name: kernel.keys.root_maxkeys, value: "1000000", <<: *protected}
      - {kind: sysctl, name: kernel.keys.root_maxbytes, value: "25000000", <<: *protected}
      - &floor
        kind: kernel-version
        name: "3.10"
        versions: ..1.31
        severity: warning
        why: Kubernetes supports nothing older
        without: kubeadm refuses the node, or warns
        source: k8s.io/system-validators
      - {<<: *floor, name: "4.19", versions: 1.32..1.33}
      - {<<: *floor, name: "5.4", versions: 1.34..}
