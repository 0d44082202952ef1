package packages

import (
	"encoding/binary"
	"slices"
	"testing"
)

// The other two formats meet real databases in the end-to-end tests; Debian's
// rpm cannot write this one.
func TestNDB(t *testing.T) {
	little, _ := binary.Append(nil, binary.LittleEndian, []uint32{0x506d7052, 0, 0, 1, 0, 0, 0, 0, 0x746f6c53, 1, 256, 5})
	header, _ := binary.Append(nil, binary.BigEndian, []uint32{2, 8, 1000, 6, 0, 1, 1001, 6, 4, 1})
	header = append(header, "nft\x001.0\x00"...)
	head, _ := binary.Append(nil, binary.LittleEndian, []uint32{0x53626c42, 1, 0, uint32(len(header))})
	got := rpmPackages(ndbBlobs(slices.Concat(little, make([]byte, 4096-len(little)), head, header)))
	if want := []Package{{Format: RPM, Name: "nft", Version: "1.0"}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func FuzzRPM(f *testing.F) {
	f.Add([]byte("SQLite format 3\x00\x02\x00" + string(make([]byte, 494)) + "\x05\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x02" + string(make([]byte, 500))))
	f.Add([]byte("RpmP\x00\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00Slot\x01\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00"))
	f.Add([]byte(string(make([]byte, 12)) + "\x61\x15\x06\x00\x00\x00\x00\x00\x00\x02\x00\x00\x00\x0d" + string(make([]byte, 600))))
	f.Fuzz(func(t *testing.T, file []byte) {
		for name, read := range rpmReaders {
			for _, p := range rpmPackages(read(file)) {
				if p.Name == "" {
					t.Errorf("%s: a package has no name", name)
				}
			}
		}
	})
}
