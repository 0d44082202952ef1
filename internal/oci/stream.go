package oci

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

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
		declared = *want
		if declared.descriptor.Digest != (v1.Hash{}) {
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

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
