package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/kubeneeds/kubeneeds/internal/render"
)

// terminal returns the descriptor of a stream that is a capable terminal.
func terminal[Stream any](stream Stream) (fd int, ok bool) {
	f, ok := any(stream).(*os.File)
	if !ok {
		return 0, false
	}
	return int(f.Fd()), term.IsTerminal(int(f.Fd()))
}

func displayOptions(w io.Writer) render.Options {
	const narrowest, widest = 40, 110
	fd, ok := terminal(w)
	options := render.Options{Color: ok && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
	if width, _, err := term.GetSize(fd); ok && err == nil && width >= narrowest {
		options.Width = min(width, widest)
	}
	return options
}

// progressBar draws on a terminal, and does nothing elsewhere.
type progressBar struct {
	w     io.Writer
	label string
	// amount words a number of the units that are counted.
	amount func(int64) string
	next   time.Time
	drawn  bool
}

func newProgressBar(w io.Writer, label string, amount func(int64) string) *progressBar {
	if _, ok := terminal(w); !ok || os.Getenv("TERM") == "dumb" {
		w = io.Discard
	}
	// What is done in a blink needs no bar.
	return &progressBar{w: w, label: label, amount: amount, next: time.Now().Add(200 * time.Millisecond)}
}

func megabytes(n int64) string { return fmt.Sprintf("%d MB", n/1e6) }

func (b *progressBar) update(done, total int64) {
	const cells = 30
	if time.Now().Before(b.next) {
		return
	}
	b.next, b.drawn = time.Now().Add(100*time.Millisecond), true
	if total < max(done, 1) {
		fmt.Fprintf(b.w, "\r%s %s\x1b[K", b.label, b.amount(done))
		return
	}
	filled := strings.Repeat("=", int(cells*done/total))
	fmt.Fprintf(b.w, "\r%s [%-*s] %s of %s\x1b[K", b.label, cells, filled, b.amount(done), b.amount(total))
}

func (b *progressBar) clear() {
	if b.drawn {
		fmt.Fprint(b.w, "\r\x1b[K")
	}
}

// say writes one line of progress.
func say(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), render.Printable(fmt.Sprintf(format, args...)))
}
