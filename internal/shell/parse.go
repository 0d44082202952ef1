package shell

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const maxCodeSize = 256 << 10

// parse stops where a shell stops reading: an archive or a program in another
// language can follow an exit or an exec.
func parse(text string) (statements []*syntax.Stmt, err error) {
	code := strings.ToValidUTF8(strings.TrimPrefix(text[:min(len(text), maxCodeSize)], "\ufeff"), "\ufffd")
	ended := false
	// The iterator can yield an error after it was told to stop, which a range loop would not allow.
	syntax.NewParser(syntax.Variant(syntax.LangBash)).StmtsSeq(depthGuard{strings.NewReader(code)})(func(s *syntax.Stmt, parseErr error) bool {
		if !ended && err == nil {
			if err = parseErr; err == nil {
				statements, ended = append(statements, s), ends(s)
			}
		}
		return !ended && err == nil
	})
	if !ended && len(text) > maxCodeSize {
		return nil, fmt.Errorf("it is longer than the limit of %d KiB", maxCodeSize>>10)
	}
	return statements, err
}

// depthGuard stops a parser that has recursed too far, since it sets no limit
// itself. The parser reads a little at a time, from where it stands.
type depthGuard struct{ io.Reader }

func (g depthGuard) Read(p []byte) (int, error) {
	const maxFrames = 5000
	if runtime.Callers(maxFrames, make([]uintptr, 1)) > 0 {
		return 0, errors.New("it is nested too deeply")
	}
	return g.Reader.Read(p)
}
