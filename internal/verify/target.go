package verify

import (
	"io/fs"
	"slices"

	"github.com/kubeneeds/kubeneeds/internal/loader"
	"github.com/kubeneeds/kubeneeds/internal/program"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// GuessTarget returns the machine that most programs of a root are built for.
func GuessTarget(l *loader.Loader) program.Target {
	const enough = 9
	var votes []program.Target
	vote := func(f *rootfs.File) {
		if len(votes) < enough && f.Mode.Type() != fs.ModeSymlink && f.Mode&0o111 != 0 {
			if e := f.ELF(); e != nil && e.Damage == "" {
				votes = append(votes, e.Target)
			}
		}
	}
	for _, dir := range l.Env.Path() {
		if len(votes) < enough {
			names, _ := l.Root.ReadDir(dir)
			for i := 0; i < len(names) && len(votes) < enough; i++ {
				if entry, err := l.Root.Lstat(dir + "/" + names[i]); err == nil {
					vote(entry.File)
				}
			}
		}
	}
	if len(votes) < 3 && !l.Root.Live() {
		l.Root.Walk("/", func(entry rootfs.Entry) { vote(entry.File) })
	}
	if len(votes) == 0 {
		return program.Target{}
	}
	tally := map[program.Target]int{}
	for _, target := range votes {
		tally[target]++
	}
	return slices.MaxFunc(votes, func(a, b program.Target) int { return tally[a] - tally[b] })
}
