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
		records[i] = mountRecord{fmt.Sprint(info.Major, ":", info.Minor), info.Root, info.Mountpoint}
	}
	return records
}

func inodeNumber(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }
