schemaVersion: 1
kubernetes: 1.24..1.37
components:
  - name: kube-proxy
    summary: programs the node's rules for Services
    place: image
    followsKubernetes: true
    detect:
      go: [k8s.io/kubernetes/cmd/kube-proxy/app.NewProxyCommand]
    modeFlag: --proxy-mode
    modeFile: --config
    modes:
      - name: iptables
      - name: ipvs
        caution: ipvs mode is deprecated, and is planned to be off by default in 1.40; nftables mode is its successor
        cautionVersions: 1.35..
      - {name: nftables, versions: 1.29..}
      - name: userspace
        versions: ..1.25
        caution: userspace mode is removed in 1.26
    features:
      - {name: ipv6}
      - {name: legacy-backend}
      - {name: nft-backend}
    needs:
      - name: iptables
        modes: [iptables, ipvs, userspace]
        why: probes for and creates its chains
        without: it exits, or before 1.27 runs and carries no traffic
        source: k8s.io/kubernetes/pkg/util/iptables
      - name: iptables-restore
        modes: iptables
        why: writes the rules
        without: no Service gets traffic, though the health check passes at first
        source: k8s.io/kubernetes/pkg/util/iptables
      - name: iptables-restore
        modes: ipvs
        why: writes the rules that masquerade and filter
        without: Services are balanced, but traffic is neither masqueraded nor filtered by source
        source: k8s.io/kubernetes/pkg/util/iptables
      - name: iptables-save
        modes: iptables
        severity: warning
        why: lists the chains that it no longer needs
        without: stale chains stay
        source: k8s.io/kubernetes/pkg/proxy/iptables
      - name: [ip6tables, ip6tables-restore]
        modes: [iptables, ipvs, userspace]
        feature: ipv6
        why: writes the IPv6 rules
        without: it runs with IPv4 alone, or exits if IPv6 is the primary family
        source: k8s.io/kubernetes/pkg/util/iptables
      - name: ip6tables-save
        modes: iptables
        feature: ipv6
        severity: warning
        why: lists the IPv6 chains that it no longer needs
        without: stale chains stay
        source: k8s.io/kubernetes/pkg/proxy/iptables
      - &conntrack
        name: conntrack
        versions: ..1.31
        modes: [iptables, nftables, userspace]
        signature:
          - k8s.io/kubernetes/pkg/util/conntrack.Exec
          - k8s.io/kubernetes/pkg/proxy/conntrack.Exec
          - k8s.io/kubernetes/pkg/proxy/conntrack.(*execCT).exec
        why: deletes UDP flows when an endpoint goes; from 1.32 netlink does that
        without: UDP flows such as DNS keep going to dead pods, while it looks healthy
        source: k8s.io/kubernetes/pkg/proxy/conntrack
      - <<: *conntrack
        modes: ipvs
        severity: warning
        without: stale UDP entries stay, though IPVS itself moves a flow whose endpoint is gone
      - name: ipset
        modes: ipvs
        why: keeps the sets that its rules match
        without: it exits, or up to 1.25 falls back to iptables mode
        source: k8s.io/kubernetes/pkg/proxy/ipvs
      - name: modprobe
        modes: ipvs
        severity: warning
        why: loads ip_vs
        without: it exits unless the modules are loaded already
        source: github.com/moby/ipvs
      - name: nft
        modes: nftables
        why: writes the rules
        without: it exits
        source: sigs.k8s.io/knftables

      - name: nft
        modes: [iptables, ipvs]
        versions: 1.29..
        <<: &cleanup
          severity: note
          why: cleans up after other modes
          without: rules of an earlier mode stay
          source: k8s.io/kubernetes/cmd/kube-proxy/app
      - name: [iptables, iptables-save, iptables-restore, ip6tables, ip6tables-save, ip6tables-restore, ipset, modprobe]
        modes: nftables
        <<: *cleanup
      - name: modprobe
        modes: [iptables, userspace]
        versions: ..1.25
        severity: note
        why: probes for IPVS in every mode
        without: a line in the log
        source: k8s.io/kubernetes/pkg/proxy/ipvs

      - kind: plugin
        of: iptables
        name:
          - libxt_comment.so
          - libxt_conntrack.so
          - libxt_addrtype.so
          - libxt_mark.so
          - libxt_MARK.so
          - libxt_MASQUERADE.so or libipt_MASQUERADE.so
        modes: [iptables, ipvs]
        <<: &extension
          why: its rules use this extension
          without: iptables-restore refuses the whole rule set, so Services are not updated
          source: k8s.io/kubernetes/pkg/proxy/{iptables,ipvs}/proxier.go
      - kind: plugin
        of: iptables
        name: [libxt_tcp.so, libxt_udp.so, libxt_statistic.so, libxt_recent.so, libxt_DNAT.so or libipt_DNAT.so, libipt_REJECT.so]
        modes: iptables
        <<: *extension
      - {kind: plugin, of: iptables, name: [libxt_set.so, libxt_physdev.so], modes: ipvs, <<: *extension}
      - {kind: plugin, of: iptables, name: libipt_REJECT.so, modes: ipvs, versions: 1.26.., <<: *extension}
      - {kind: plugin, of: iptables, name: libxt_ipvs.so, modes: ipvs, versions: 1.29.., <<: *extension}

      - kind: kernel
        name: nf_conntrack or nf_conntrack_ipv4
        why: tracks connections
        without: it exits
        source: k8s.io/kubernetes/pkg/proxy/conntrack
      - kind: loaded-module
        name: nf_conntrack
        loadedBy: iptables
        modes: [iptables, ipvs]
        versions: 1.28..
        severity: warning
        why: sets its sysctls before any rule of its own loads it
        without: it exits, unless the kubelet's iptables rules or another program loaded it first
        source: kubernetes/kops#17968
      - kind: kernel
        name: nf_nat
        why: translates Service addresses
        without: no Service gets traffic
        source: k8s.io/kubernetes/pkg/proxy
      - kind: kernel
        name: nf_conntrack_netlink
        severity: warning
        why: deletes UDP flows
        without: UDP flows keep going to dead pods
        source: k8s.io/kubernetes/pkg/proxy/conntrack
      - kind: kernel
        name: [x_tables, xt_mark, xt_MASQUERADE or ipt_MASQUERADE, xt_comment, xt_conntrack, xt_addrtype]
        modes: [iptables, ipvs]
        <<: &inferred
          severity: warning
          why: its rules use it
          without: the kernel refuses the rules
          source: inferred from k8s.io/kubernetes/pkg/proxy/*/proxier.go
      - {kind: kernel, name: [xt_nat, xt_tcpudp, xt_statistic, xt_recent, ipt_REJECT], modes: iptables, <<: *inferred}
      - {kind: kernel, name: [ip_tables, iptable_nat, iptable_filter], modes: [iptables, ipvs], feature: legacy-backend, <<: *inferred}
      - {kind: kernel, name: [nf_tables, nft_compat, nft_chain_nat or nft_chain_nat_ipv4], modes: [iptables, ipvs], feature: nft-backend, <<: *inferred}
      - kind: kernel
        name: [ip_vs, ip_set]
        modes: ipvs
        why: balances and matches Services
        without: it exits, or up to 1.25 falls back to iptables mode
        source: k8s.io/kubernetes/pkg/proxy/ipvs
      - kind: kernel
        name: ip_vs_rr
        modes: ipvs
        why: is its scheduler, unless its configuration names another
        without: it exits, or up to 1.25 falls back to iptables mode
        source: k8s.io/kubernetes/pkg/proxy/ipvs
      - kind: kernel
        name: [ip_vs_wrr, ip_vs_sh]
        modes: ipvs
        versions: ..1.26
        severity: warning
        why: asks for these whatever its scheduler is
        without: it exits, or up to 1.25 falls back to iptables mode
        source: k8s.io/kubernetes/pkg/proxy/ipvs
      - kind: kernel
        name: [ip_set_bitmap_port, ip_set_hash_ipport, ip_set_hash_ipportip, ip_set_hash_ipportnet]
        <<: &sets
          modes: ipvs
          why: makes sets of this type before each update
          without: it runs, and no Service gets traffic
          source: k8s.io/kubernetes/pkg/proxy/ipvs
      - {kind: kernel, name: ip_set_hash_ip, versions: 1.26.., <<: *sets}
      - kind: kernel
        name: dummy
        modes: ipvs
        why: holds the Service addresses on the device kube-ipvs0
        without: it runs, and no Service gets traffic
        source: k8s.io/kubernetes/pkg/proxy/ipvs
      - kind: kernel
        name: xt_set
        modes: ipvs
        why: its rules match its sets
        without: Services are balanced, but traffic is neither masqueraded nor filtered by source
        source: k8s.io/kubernetes/pkg/proxy/ipvs
      - {kind: kernel, name: xt_physdev, modes: ipvs, <<: *inferred}
      - {kind: kernel, name: ipt_REJECT, modes: ipvs, versions: 1.26.., <<: *inferred}
      - kind: kernel
        name: nf_tables
        modes: nftables
        why: holds the rules
        without: it exits
        source: k8s.io/kubernetes/pkg/proxy/nftables
      - kind: kernel
        name: [nft_ct, nft_nat, nft_chain_nat, nft_masq, nft_numgen, nft_reject, nft_reject_ipv4, nft_fib_ipv4]
        modes: nftables
        <<: *inferred
      - {kind: kernel, name: [nft_fib_ipv6, nft_reject_ipv6], modes: nftables, feature: ipv6, <<: *inferred}
      - kind: kernel-version
        name: "5.13"
        modes: nftables
        versions: 1.33..
        why: older systems have an nft that its rules would crash
        without: it exits
        source: k8s.io/kubernetes/pkg/proxy/nftables
      - kind: kernel-version
        name: "5.13"
        modes: nftables
        versions: 1.31..1.32
        severity: warning
        why: older systems have an nft that its rules would crash
        without: it is unsupported; these versions do not enforce that
        source: k8s.io/kubernetes/pkg/proxy/nftables

      - kind: mount
        name: /run/xtables.lock
        value: file
        modes: [iptables, ipvs]
        severity: warning
        why: legacy iptables shares this lock with the host
        without: concurrent updates lose rules
        source: k8s.io/kubernetes/cmd/kubeadm/app/phases/addons/proxy
      - kind: mount
        name: /lib/modules
        modes: ipvs
        severity: warning
        why: modprobe loads the host's modules
        without: it exits unless the modules are loaded already
        source: k8s.io/kubernetes/cmd/kubeadm/app/phases/addons/proxy
