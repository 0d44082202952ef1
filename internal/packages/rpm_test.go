package packages

import "testing"

// The readers meet real databases in the end-to-end tests.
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
