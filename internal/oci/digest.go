package oci

import (
	"bytes"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"hash"
	"io"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// digester hashes and counts what is read through it.
type digester struct {
	r         io.Reader
	algorithm string
	hash      hash.Hash
	size      int64
	observe   func(n int)
}

func newDigester(r io.Reader, algorithm string) *digester {
	if algorithm == "sha512" {
		return &digester{r: r, algorithm: algorithm, hash: sha512.New()}
	}
	return &digester{r: r, algorithm: "sha256", hash: sha256.New()}
}

func (d *digester) Read(p []byte) (int, error) {
	n, err := d.r.Read(p)
	d.hash.Write(p[:n])
	d.size += int64(n)
	if d.observe != nil {
		d.observe(n)
	}
	return n, err
}

func (d *digester) digest() v1.Hash {
	return v1.Hash{Algorithm: d.algorithm, Hex: hex.EncodeToString(d.hash.Sum(nil))}
}

// check compares what was read with what the descriptor declares, if anything.
func (d *digester) check(want v1.Descriptor) error {
	switch {
	case want.Digest == v1.Hash{}:
		return nil
	case d.size < want.Size:
		return fmt.Errorf("it is cut short at %d of %d bytes", d.size, want.Size)
	case d.size > want.Size:
		return fmt.Errorf("it is longer than the declared %d bytes, so its digest does not match", want.Size)
	case d.digest() != want.Digest:
		return fmt.Errorf("it is damaged: its digest is %s, not %s", d.digest(), want.Digest)
	}
	return nil
}

func checkBytes(raw []byte, want v1.Descriptor) error {
	d := newDigester(bytes.NewReader(raw), want.Digest.Algorithm)
	if _, err := io.Copy(io.Discard, d); err != nil {
		return err
	}
	return d.check(want)
}
