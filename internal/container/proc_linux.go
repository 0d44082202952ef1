package container

import (
	"fmt"
	"io/fs"
	"strings"
	"syscall"

	"github.com/moby/sys/mountinfo"
)

func mountTable(text string) []mountRecord {
	// What does not parse belongs to a process that is exiting.
	infos, _ := mountinfo.GetMountsFromReader(strings.NewReader(text), nil)
	records := make([]mountRecord, len(infos))
	for i, info := range infos {
		shared := strings.Contains(info.Optional, "shared:")
		records[i] = mountRecord{
			device: fmt.Sprint(info.Major, ":", info.Minor), root: info.Root, point: info.Mountpoint,
			receives: shared || strings.Contains(info.Optional, "master:"), sends: shared,
		}
	}
	return records
}

func inodeNumber(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }
