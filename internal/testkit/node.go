package testkit

import "strings"

// KernelConfig returns the configuration of [Node]'s kernel, without some options.
func KernelConfig(without ...string) Tree {
	options := `NF_CONNTRACK NF_NAT NF_CT_NETLINK NETFILTER_XTABLES NETFILTER_XT_MARK NETFILTER_XT_NAT NETFILTER_XT_SET NETFILTER_XT_TARGET_MASQUERADE
		NETFILTER_XT_MATCH_ADDRTYPE NETFILTER_XT_MATCH_COMMENT NETFILTER_XT_MATCH_CONNTRACK NETFILTER_XT_MATCH_RECENT NETFILTER_XT_MATCH_STATISTIC
		IP_NF_TARGET_REJECT IP_NF_IPTABLES IP_NF_NAT IP_NF_FILTER IP_SET IP_VS IP_VS_RR DUMMY NF_TABLES NFT_COMPAT NFT_CT NFT_NAT NFT_MASQ NFT_NUMGEN
		IP_SET_BITMAP_PORT IP_SET_HASH_IP IP_SET_HASH_IPPORT IP_SET_HASH_IPPORTIP IP_SET_HASH_IPPORTNET NETFILTER_XT_MATCH_PHYSDEV
		NFT_REJECT NFT_REJECT_IPV4 NFT_FIB_IPV4 BRIDGE BRIDGE_NETFILTER VETH VXLAN `
	for _, option := range without {
		options = strings.Replace(options, option+" ", "", 1)
	}
	return Tree{"/proc/config.gz": Text(string(Gzip([]byte("CONFIG_" + strings.Join(strings.Fields(options), "=y\nCONFIG_") + "=y\n"))))}
}

// Node returns a healthy machine with nothing of Kubernetes on it, and no tools
// but mount and umount.
func Node() Tree {
	return Base().With(Programs("mount", "umount", "apt-get"), KernelConfig(), Tree{
		"/proc/sys/kernel/osrelease": Text("6.1.0-18-amd64\n"), "/proc/sys/kernel/hostname": Text("node-1\n"),
		"/proc/sys/net/ipv4/ip_forward": Text("1\n"), "/proc/sys/net/bridge/bridge-nf-call-iptables": Text("1\n"),
		"/proc/swaps": Text("Filename Type Size Used Priority\n"), "/proc/net/tcp": Text("sl local_address rem_address st\n"),
		"/proc/cpuinfo": Text("processor : 0\nflags : fpu\nprocessor : 1\n"), "/proc/meminfo": Text("MemTotal: 4000000 kB\n"),
		"/sys/fs/cgroup/cgroup.controllers": Text("cpuset cpu io memory pids\n"), "/run/containerd/containerd.sock": Text(""),
		"/etc/hosts": Text("127.0.0.1 localhost\n127.0.1.1 node-1\n"),
	})
}

// Process returns the /proc files of a process.
func Process(pid, cgroup, path string, args ...string) Tree {
	return Tree{
		"/proc/" + pid + "/cmdline": Text(strings.Join(args, "\x00") + "\x00"), "/proc/" + pid + "/environ": Text("PATH=" + path + "\x00"),
		"/proc/" + pid + "/cgroup": Text("0::" + cgroup + "\n"),
	}
}

// LegacyIptables returns [Iptables] with the legacy backend chosen.
func LegacyIptables() Tree {
	return Iptables().With(Tree{"/usr/sbin/iptables": Link("xtables-legacy-multi"), "/usr/sbin/xtables-legacy-multi": ELF{}.File()})
}

// Below returns the tree moved into a directory, such as a process's root.
func (t Tree) Below(dir string) Tree {
	moved := Tree{}
	for name, file := range t {
		moved[dir+name] = file
	}
	return moved
}
