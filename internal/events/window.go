package events

import (
	"bufio"
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const chunkSize = 128 << 10

var byteOrderMark = []byte("\uFEFF")

// decoded returns src as UTF-8 with no byte order mark.
func decoded(src io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(src)
	first, err := buffered.Peek(1)
	if err != nil || first[0] < byteOrderMark[0] {
		return buffered, err // a transformer would cut every read to 4 KiB
	}
	return transform.NewReader(buffered, unicode.BOMOverride(transform.Nop)), nil
}

// window is the part of an input that has been read but not consumed. Bytes are
// never overwritten, so an event is handed on as a slice of it.
type window struct {
	src io.Reader
	buf []byte
	// err, once set, ends the reading. It is io.EOF at the end of the input.
	err error
	// line is that of buf[0], and indent is how much space came before it there.
	line, indent int
	// handOn is called before each read, which may block.
	handOn func()
}

// has reports whether buf[i] exists, reading as far as it needs.
func (w *window) has(i int) bool { return i < len(w.buf) || w.fill(i) }

func (w *window) fill(i int) bool {
	for i >= len(w.buf) {
		if w.handOn(); w.err != nil {
			return false
		}
		held := len(w.buf)
		if cap(w.buf)-held < chunkSize/16 {
			w.buf = append(make([]byte, 0, held+max(chunkSize, held/2)), w.buf...)
		}
		var n int
		n, w.err = w.src.Read(w.buf[held:min(cap(w.buf), held+chunkSize)])
		w.buf = w.buf[:held+n]
	}
	return true
}

// advance consumes n bytes.
func (w *window) advance(n int) {
	w.line += bytes.Count(w.buf[:n], []byte{'\n'})
	w.buf = w.buf[n:]
}

// skipSpace consumes space, and reports whether anything follows it.
func (w *window) skipSpace() bool {
	for ; w.has(0); w.buf = w.buf[1:] {
		switch c := w.buf[0]; {
		case c == '\n':
			w.line, w.indent = w.line+1, 0
		case isBlank(c):
			w.indent++
		default:
			return true
		}
	}
	return false
}

// isBlank reports whether c is space within a line.
func isBlank(c byte) bool { return c == ' ' || c == '\t' || c == '\r' }
