package oci

import (
	"context"
	"io"
	"sync"
)

const chunkSize = 256 << 10

var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// readAhead reads its source on a goroutine of its own, some chunks ahead.
type readAhead struct {
	filled chan chunk
	cancel context.CancelFunc
	// err is set before filled is closed.
	err     error
	current chunk
}

type chunk struct {
	buffer *[chunkSize]byte
	unread []byte
}

func newReadAhead(ctx context.Context, source io.Reader, depth int) *readAhead {
	ctx, cancel := context.WithCancel(ctx)
	r := &readAhead{filled: make(chan chunk, depth), cancel: cancel}
	go func() {
		defer close(r.filled)
		for r.err == nil {
			buffer := chunks.Get().(*[chunkSize]byte)
			size := 0
			for size < chunkSize && r.err == nil {
				var n int
				n, r.err = source.Read(buffer[size:])
				size += n
			}
			select {
			case r.filled <- chunk{buffer, buffer[:size]}:
			case <-ctx.Done():
			}
			if ctx.Err() != nil {
				r.err = context.Cause(ctx)
			}
		}
	}()
	return r
}

func (r *readAhead) Read(p []byte) (int, error) {
	for len(r.current.unread) == 0 {
		if r.current.buffer != nil {
			chunks.Put(r.current.buffer)
		}
		var open bool
		r.current, open = <-r.filled
		if !open {
			return 0, r.err
		}
	}
	n := copy(p, r.current.unread)
	r.current.unread = r.current.unread[n:]
	return n, nil
}

// stop returns once the source is no longer being read.
func (r *readAhead) stop() {
	r.cancel()
	for unused := range r.filled {
		chunks.Put(unused.buffer)
	}
}
