package cli

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

const (
	progressAfter = time.Second
	progressEvery = 200 * time.Millisecond
)

// progress is one line on a terminal that follows a long run. Its zero value
// shows nothing.
type progress struct {
	bar *progressbar.ProgressBar
	// total is the size of the input, or -1 for a stream.
	total   int64
	read    atomic.Int64
	next    time.Time
	visible bool
}

func (p *progress) start(a *app, sources []source) {
	// The next command of a shell pipeline may be writing to the same terminal.
	stdout := infoOf(fileOf(a.stdout))
	if !isTerminal(fileOf(a.stderr)) || stdout == nil || stdout.Mode()&fs.ModeNamedPipe != 0 || len(sources) == 0 {
		return
	}
	for _, source := range sources {
		switch {
		case isTerminal(source.file):
			return
		case p.total >= 0 && isRegular(source.info) && source.info.Size() > 0:
			p.total += source.info.Size()
		default:
			p.total = -1
		}
	}
	p.next = time.Now().Add(progressAfter)
	p.bar = progressbar.NewOptions64(p.total,
		progressbar.OptionSetWriter(a.stderr), progressbar.OptionSetWidth(16), progressbar.OptionSetPredictTime(false),
		progressbar.OptionSetElapsedTime(false), progressbar.OptionSetSpinnerChangeInterval(0))
}

func (p *progress) show(tally func() string, setAside int) {
	if p.bar == nil || time.Now().Before(p.next) {
		return
	}
	p.next, p.visible = time.Now().Add(progressEvery), true
	read := p.read.Load()
	text := fmt.Sprintf("%.1f MB read, %s", float64(read)/1e6, tally())
	if setAside > 0 {
		text += fmt.Sprintf(", %d set aside", setAside)
	}
	if p.total > 0 {
		read = min(read, p.total-1) // a full bar would stop redrawing
	}
	_ = p.bar.Set64(read)
	p.bar.Describe(text)
}

func (p *progress) hide() {
	if p.visible {
		p.visible = false
		_ = p.bar.Clear()
	}
}

// counting returns a reader whose bytes count as progress.
func (p *progress) counting(r io.Reader) io.Reader { return &countingReader{r, &p.read} }

type countingReader struct {
	io.Reader
	count *atomic.Int64
}

func (c *countingReader) Read(b []byte) (int, error) {
	n, err := c.Reader.Read(b)
	c.count.Add(int64(n))
	return n, err
}

// hiddenFor returns a writer that clears the line before it writes to a terminal.
func (p *progress) hiddenFor(w io.Writer) io.Writer {
	if !isTerminal(fileOf(w)) {
		return w
	}
	return &clearingWriter{w, p}
}

type clearingWriter struct {
	io.Writer
	progress *progress
}

func (c *clearingWriter) Write(b []byte) (int, error) {
	c.progress.hide()
	return c.Writer.Write(b)
}

func isTerminal(file *os.File) bool { return file != nil && term.IsTerminal(int(file.Fd())) }
