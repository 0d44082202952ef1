package oci

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/bzip2"
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// Limits on what a blob unpacks to. Real layers expand less than twentyfold,
// but for files of zeros, which the allowance covers.
const (
	maxLayerSize       = 128 << 30
	maxExpansion       = 200
	expansionAllowance = 2 << 30
	maxZstdWindow      = 128 << 20
)

type compression uint8

const (
	plain compression = iota
	gzipped
	zstandard
	bzipped
	xzipped
)

func detectCompression(head []byte) compression {
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	isSkippableZstdFrame := len(head) >= 4 && head[0]&0xf0 == 0x50 && string(head[1:4]) == "\x2a\x4d\x18"
	switch {
	case starts("\x1f\x8b"):
		return gzipped
	case starts("\x28\xb5\x2f\xfd"), isSkippableZstdFrame:
		return zstandard
	case starts("BZh") && len(head) >= 10 && string(head[4:10]) == "1AY&SY":
		return bzipped
	case starts("\xfd7zXZ\x00"):
		return xzipped
	}
	return plain
}

// decompress goes by content, as container runtimes do; media types often lie.
func decompress(r io.Reader) (io.ReadCloser, error) {
	buffered := bufio.NewReaderSize(r, 64<<10)
	head, err := buffered.Peek(10)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	switch detectCompression(head) {
	case gzipped:
		return gzip.NewReader(buffered)
	case zstandard:
		decoder, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	case bzipped:
		return io.NopCloser(bzip2.NewReader(buffered)), nil
	case xzipped:
		decoder, err := xz.NewReader(buffered)
		return io.NopCloser(decoder), err
	default:
		return io.NopCloser(buffered), nil
	}
}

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
	if d.size += int64(n); d.observe != nil {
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

// layerStream is a layer's tar stream. Fetching and hashing the blob, inflating
// it, and consuming the result each run on their own goroutine. If want is set,
// reading ends in io.EOF only when the digests match.
type layerStream struct {
	blob     io.Closer
	want     *layerRef
	packed   *digester
	fetched  *readAhead
	inflated *readAhead
	unpacked *digester
}

func newLayerStream(ctx context.Context, blob io.ReadCloser, want *layerRef, observe func(n int)) *layerStream {
	s := &layerStream{blob: blob, want: want}
	var declared layerRef
	var source io.Reader = blob
	if want != nil {
		if declared = *want; declared.descriptor.Digest != (v1.Hash{}) {
			source = io.LimitReader(blob, declared.descriptor.Size+1)
		}
	}
	s.packed = newDigester(source, declared.descriptor.Digest.Algorithm)
	s.packed.observe = observe
	s.fetched = newReadAhead(ctx, s.packed, 4)
	s.inflated = newReadAhead(ctx, &inflater{source: s.fetched}, 16)
	s.unpacked = newDigester(s.inflated, declared.diffID.Algorithm)
	return s
}

func (s *layerStream) Read(p []byte) (int, error) {
	n, err := s.unpacked.Read(p)
	if errors.Is(err, io.EOF) && s.want != nil {
		if mismatch := s.verify(*s.want); mismatch != nil {
			return n, mismatch
		}
	}
	return n, err
}

// verify must follow the end of the stream.
func (s *layerStream) verify(want layerRef) error {
	if _, err := io.Copy(io.Discard, s.fetched); err != nil {
		return err
	}
	return s.compare(want)
}

func (s *layerStream) compare(want layerRef) error {
	if err := s.packed.check(want.descriptor); err != nil {
		return err
	}
	if got := s.unpacked.digest(); got != want.diffID {
		return fmt.Errorf("it is damaged: it unpacks to digest %s, and the image's config says %s", got, want.diffID)
	}
	return nil
}

// explain turns a parser's complaint into its likely cause: a blob that is not
// the one declared.
func (s *layerStream) explain(err error) error {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	for _, symptom := range []error{io.ErrUnexpectedEOF, tar.ErrHeader, gzip.ErrChecksum, gzip.ErrHeader, zstd.ErrCRCMismatch, zstd.ErrMagicMismatch} {
		corrupt = corrupt || errors.Is(err, symptom)
	}
	if !corrupt {
		return err
	}
	s.inflated.stop()
	if _, fetchErr := io.Copy(io.Discard, s.fetched); fetchErr != nil {
		return fetchErr
	}
	if s.want != nil {
		if mismatch := s.packed.check(s.want.descriptor); mismatch != nil {
			return mismatch
		}
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("it is cut short, or not a tar archive: %w", err)
	}
	return fmt.Errorf("it is damaged, or not a tar archive: %w", err)
}

func (s *layerStream) Close() error {
	err := s.blob.Close() // first, to wake a blocked read
	s.inflated.stop()
	s.fetched.stop()
	return err
}

// cancel is like Close, but is safe while another goroutine reads.
func (s *layerStream) cancel() {
	s.inflated.cancel()
	s.fetched.cancel()
}

// inflater decompresses within the limits. It starts on the first read.
type inflater struct {
	source  io.Reader
	decoder io.ReadCloser
	in, out int64
}

func (f *inflater) Read(p []byte) (n int, err error) {
	if f.decoder == nil {
		if f.decoder, err = decompress(readerFunc(f.readSource)); err != nil {
			return 0, err
		}
	}
	n, err = f.decoder.Read(p)
	switch f.out += int64(n); {
	case f.out > maxLayerSize:
		return 0, fmt.Errorf("it unpacks to more than the limit of %d GiB", maxLayerSize>>30)
	case f.out > expansionAllowance+maxExpansion*f.in:
		return 0, fmt.Errorf("it expands beyond the limit of %d GiB plus %d times its size", expansionAllowance>>30, maxExpansion)
	}
	return n, err
}

func (f *inflater) readSource(p []byte) (int, error) {
	n, err := f.source.Read(p)
	f.in += int64(n)
	return n, err
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
