package testkit

import "strings"

// Iptables returns stand-ins for iptables 1.8.9 and the plugins that kube-proxy uses.
func Iptables() Tree {
	multi, library := Program("libxtables.so.12"), Library("libxtables.so.12")
	multi.Data, library.Data = "\x001.8.9", "\x00/usr/lib64/xtables"
	tree := Tree{"/usr/sbin/xtables-nft-multi": multi.File(), "/lib64/libxtables.so.12": library.File()}
	for name := range strings.FieldsSeq("iptables iptables-save iptables-restore") {
		tree["/usr/sbin/"+name] = Link("xtables-nft-multi")
	}
	const plugins = `xt_standard xt_comment xt_conntrack xt_addrtype xt_mark xt_MARK xt_MASQUERADE xt_tcp xt_udp
		xt_statistic xt_recent xt_DNAT ipt_REJECT xt_set xt_physdev xt_ipvs`
	for name := range strings.FieldsSeq(plugins) {
		tree["/usr/lib64/xtables/lib"+name+".so"] = Library("lib"+name+".so", "libxtables.so.12").File()
	}
	return tree
}

// Programs returns stand-ins for programs in /usr/bin.
func Programs(names ...string) Tree {
	tree := Tree{}
	for _, name := range names {
		tree["/usr/bin/"+name] = Program().File()
	}
	return tree
}

// DpkgRecord returns a distroless-style record of an installed package.
func DpkgRecord(name, version string) Tree {
	return Tree{"/var/lib/dpkg/status.d/" + name: Text("Package: " + name + "\nVersion: " + version + "\n")}
}
