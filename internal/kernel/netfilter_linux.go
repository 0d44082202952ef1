package kernel

import (
	"encoding/binary"
	"math/bits"
	"os"
	"slices"
	"strings"
	"unsafe"

	"github.com/google/nftables"
	"golang.org/x/sys/unix"
)

// LegacyRules reports whether this network namespace has IPv4 rules in the
// legacy backend. It asks only about tables that exist, so it creates none.
func LegacyRules() (bool, error) {
	const getInfo, infoSize, hooksAt, entriesAt = 64, 84, 32, 76
	names, err := os.ReadFile("/proc/net/ip_tables_names")
	if os.IsNotExist(err) || err == nil && len(names) == 0 {
		return false, nil
	} else if err != nil {
		return false, err
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.IPPROTO_RAW)
	if err != nil {
		return false, err
	}
	defer unix.Close(socket)
	for table := range strings.FieldsSeq(string(names)) {
		var info [infoSize]byte
		copy(info[:hooksAt-1], table)
		size := uint32(infoSize)
		_, _, errno := unix.Syscall6(unix.SYS_GETSOCKOPT, uintptr(socket), unix.IPPROTO_IP, getInfo,
			uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&size)), 0)
		if errno != 0 {
			return false, errno
		}
		// An empty table has a policy for each hook, and an end mark.
		if int(binary.NativeEndian.Uint32(info[entriesAt:])) > bits.OnesCount32(binary.NativeEndian.Uint32(info[hooksAt:]))+1 {
			return true, nil
		}
	}
	return false, nil
}

// NFTRules reports whether this network namespace has IPv4 rules that iptables
// wrote through the nft backend. Asking loads nf_tables if it is not active.
func NFTRules() (bool, error) {
	var connection nftables.Conn
	chains, err := connection.ListChainsOfTableFamily(nftables.TableFamilyIPv4)
	for _, chain := range chains {
		if slices.Contains([]string{"filter", "nat", "mangle", "raw"}, chain.Table.Name) {
			// Rules that the library cannot decode are rules all the same.
			if rules, err := connection.GetRules(chain.Table, chain); err != nil || len(rules) > 0 {
				return true, nil
			}
		}
	}
	return false, err
}
