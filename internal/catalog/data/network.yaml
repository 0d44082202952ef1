schemaVersion: 1
payloadDirs: [/opt/cni/bin, /cni/bin, /usr/src/plugins/bin, /usr/src/plugins/*/bin]
components:
  - name: cni-plugin
    summary: any CNI plugin; the container runtime starts it on the node
    place: host
    payload: true
    detect:
      go: [github.com/containernetworking/cni/pkg/skel]

  - name: cni-bridge
    summary: the standard bridge plugin
    place: host
    payload: true
    detect: {main: "*/containernetworking/plugins/plugins/main/bridge"}
    features: [{name: masquerade}, {name: mac-spoof-check}]
    needs:
      - kind: kernel
        name: [bridge, veth]
        why: connects pods to the node
        without: no pod gets a network
        source: github.com/containernetworking/plugins/plugins/main/bridge
      - &masquerade
        name: iptables
        versions: ..1.5
        signature: "!sigs.k8s.io/knftables"
        feature: masquerade
        why: adds the ipMasq rules
        without: no pod gets a network
        source: github.com/containernetworking/plugins/pkg/ip
      - &masquerade-either {<<: *masquerade, name: iptables or nft, versions: 1.6.., signature: sigs.k8s.io/knftables}
      - name: nft
        feature: mac-spoof-check
        why: adds the macspoofchk rules
        without: no pod gets a network
        source: github.com/containernetworking/plugins/pkg/link

  - name: cni-ptp
    summary: the standard ptp plugin
    place: host
    payload: true
    detect: {main: "*/containernetworking/plugins/plugins/main/ptp"}
    features: [{name: masquerade}]
    needs:
      - kind: kernel
        name: veth
        why: connects pods to the node
        without: no pod gets a network
        source: github.com/containernetworking/plugins/plugins/main/ptp
      - *masquerade
      - *masquerade-either

  - name: cni-portmap
    summary: the standard portmap plugin, for hostPort
    place: host
    payload: true
    detect: {main: "*/containernetworking/plugins/plugins/meta/portmap"}
    needs:
      - &portmap
        name: iptables
        versions: ..1.5
        signature: "!sigs.k8s.io/knftables"
        why: adds the hostPort rules
        without: pods with a hostPort do not start, and leak their addresses
        source: github.com/containernetworking/plugins/plugins/meta/portmap
      - {<<: *portmap, name: iptables or nft, versions: 1.6.., signature: sigs.k8s.io/knftables}

  - name: cni-firewall
    summary: the standard firewall plugin
    place: host
    payload: true
    detect: {main: "*/containernetworking/plugins/plugins/meta/firewall"}
    needs:
      - name: iptables or firewall-cmd
        why: lets the pods' traffic through
        without: no pod gets a network
        source: github.com/containernetworking/plugins/plugins/meta/firewall

  - name: flannel
    summary: the flanneld daemon
    detect:
      go: [github.com/flannel-io/flannel/pkg/subnet/kube or github.com/flannel-io/flannel/subnet/kube or github.com/coreos/flannel/subnet/kube]
    modes: [{name: iptables}, {name: nftables, versions: 0.25..}]
    features: [{name: ipv6}, {name: vxlan, default: true}]
    needs:
      - name: [iptables, iptables-restore]
        modes: iptables
        <<: &flannel-rules
          why: writes its masquerade and forward rules
          without: pods reach nothing outside the cluster
          source: github.com/flannel-io/flannel/pkg/trafficmngr
      - {name: [ip6tables, ip6tables-restore], modes: iptables, feature: ipv6, <<: *flannel-rules}
      - {name: nft, modes: nftables, <<: *flannel-rules}
      - kind: kernel
        name: br_netfilter
        modes: iptables
        why: passes bridged traffic through the Service rules
        without: Services are unreachable from pods on the same node; from v0.26 it exits
        source: github.com/flannel-io/flannel/main.go
      - kind: sysctl
        name: net.bridge.bridge-nf-call-iptables
        value: "1"
        modes: iptables
        why: passes bridged traffic through the Service rules
        without: Services are unreachable from pods on the same node; from v0.26 it exits
        source: github.com/flannel-io/flannel/issues/2068
      - kind: kernel
        name: vxlan
        feature: vxlan
        severity: warning
        why: carries traffic between nodes with the default backend
        without: it exits, unless another backend is chosen
        source: github.com/flannel-io/flannel/pkg/backend/vxlan

  - name: kube-router
    summary: routing, Services and network policy in one daemon
    detect:
      go: [github.com/cloudnativelabs/kube-router/v2/pkg/cmd or github.com/cloudnativelabs/kube-router/pkg/cmd]
    needs:
      - name: [iptables, iptables-save, iptables-restore, ipset]
        why: writes its rules and sets
        without: it exits, or policies are not enforced
        source: github.com/cloudnativelabs/kube-router/pkg
      - name: [conntrack, ip, modprobe]
        severity: warning
        why: deletes flows, sets policy routes and loads modules
        without: that part of its work fails
        source: github.com/cloudnativelabs/kube-router/pkg
      - kind: kernel
        name: ip_set
        why: holds its sets
        without: it exits
        source: github.com/cloudnativelabs/kube-router/pkg

  - name: calico
    summary: Calico's Felix, in calico-node
    detect:
      go: [github.com/projectcalico/calico/felix/daemon or github.com/projectcalico/felix/daemon]
    modes: [{name: iptables}, {name: nftables, versions: 3.29..}]
    features: [{name: ebpf}]
    needs:
      - name:
          - iptables-save or iptables-nft-save or iptables-legacy-save
          - iptables-restore or iptables-nft-restore or iptables-legacy-restore
          - ipset
        modes: iptables
        <<: &felix-rules
          why: writes its rules and sets
          without: it never becomes ready, and policies are not enforced
          source: github.com/projectcalico/calico/felix
      - {name: nft, modes: nftables, <<: *felix-rules}
      - {name: bpftool, feature: ebpf, <<: *felix-rules}
      - name: conntrack
        severity: warning
        why: deletes the flows of removed pods
        without: flows outlive their pods
        source: github.com/projectcalico/calico/felix/conntrack
      - kind: kernel
        name: ip_set
        why: holds its sets, in nftables mode too
        without: it crashes
        source: k8s.io/kops/upup/pkg/fi/nodeup

  - name: klipper-lb
    summary: the ServiceLB pod of k3s and RKE2
    detect:
      script: [SRC_PORT, DEST_PROTO, DEST_IP, iptables]
    features: [{name: ipv6}]
    needs:
      - name: [iptables, grep, cat, mkfifo]
        <<: &klipper
          why: its entry script forwards the Service's port
          without: the pod crashes, and the LoadBalancer gets no traffic
          source: github.com/k3s-io/klipper-lb
      - {name: ip6tables, feature: ipv6, <<: *klipper}
      - kind: plugin
        of: iptables
        name: [libxt_DNAT.so or libipt_DNAT.so, libxt_MASQUERADE.so or libipt_MASQUERADE.so]
        <<: *klipper
      - name: [lsmod, ln]
        severity: warning
        why: its entry script picks the iptables backend
        without: it may use the backend that the node does not
        source: github.com/k3s-io/klipper-lb
