package oci

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"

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
