package rootfs

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/bits"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/kubeneeds/kubeneeds/internal/spool"
)

// An ELF file's tables point backwards, so a stream must hold the file while it
// is parsed: in memory if it is small, and else in a scratch file.
const (
	maxBinaryInMemory = 8 << 20
	binaryMemory      = 24 << 20
)

var (
	// binaryBudget is shared by all layers that are being read. A spooled file
	// takes a share too, for the tables that are parsed from it.
	binaryBudget = semaphore.NewWeighted(binaryMemory)
	// binaryBuffers holds buffers by the logarithm of their size.
	binaryBuffers [32]sync.Pool
)

// binaryReaders parses ELF files in the background while the stream moves on.
type binaryReaders struct{ group errgroup.Group }

func (b *binaryReaders) read(name string, f *File, content io.Reader) error {
	share := min(f.Size, maxBinaryInMemory)
	// Holders never wait for each other, so this needs no cancellation.
	if err := binaryBudget.Acquire(context.Background(), share); err != nil {
		return err
	}
	held, release, err := hold(content, f.Size)
	if err != nil {
		binaryBudget.Release(share)
		return err
	}
	b.group.Go(func() error {
		defer binaryBudget.Release(share)
		defer release()
		f.summary.readProgram(held, f.Size)
		err := f.summary.err
		if err == nil {
			err = f.summary.readGo(held, f.Size)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	})
	return nil
}

func (b *binaryReaders) wait() error { return b.group.Wait() }

func hold(content io.Reader, size int64) (held io.ReaderAt, release func(), err error) {
	if size > maxBinaryInMemory {
		scratch, _, err := spool.From(content)
		if err != nil {
			return nil, nil, err
		}
		return scratch, func() { _ = scratch.Close() }, nil
	}
	class := bits.Len64(uint64(size - 1))
	buffer, ok := binaryBuffers[class].Get().(*[]byte)
	if !ok {
		buffer = new(make([]byte, 1<<class))
	}
	if _, err := io.ReadFull(content, (*buffer)[:size]); err != nil {
		return nil, nil, err
	}
	return bytes.NewReader((*buffer)[:size]), func() { binaryBuffers[class].Put(buffer) }, nil
}
