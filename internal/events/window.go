package events

import (
	"bytes"
	"errors"
	"io"
)

const chunkSize, overlap = 128 << 10, 256

// window is the part of an input that has been read but not consumed. Bytes are not
// overwritten until their batch is released, so an event is handed on as a slice of it.
type window struct {
	src    io.Reader
	buf    []byte
	chunks chunks
	// err, once set, ends the reading. It is io.EOF at the end of the input.
	err error
	// broken says that bytes were asked for which an error kept back, so that nothing read since can be trusted.
	broken bool
	// read is the offset in the text at which buf ends.
	read int64
	// line is that of buf[0], and indent is how much space came before it there.
	line, indent int
	// handOn is called before each read, which may block.
	handOn func()
	// onRead, if set, sees the bytes of each read, after up to overlap of those before, and the offset of their end.
	onRead func(text []byte, end int64)
}

// has reports whether buf[i] exists, reading as far as it needs.
func (w *window) has(i int) bool { return i < len(w.buf) || w.fill(i) }

func (w *window) fill(i int) bool {
	for i >= len(w.buf) {
		if w.handOn(); w.err != nil {
			w.broken = !errors.Is(w.err, io.EOF)
			return false
		}
		held := len(w.buf)
		if cap(w.buf)-held < chunkSize/16 {
			w.buf = append(w.chunks.next(held), w.buf...)
		}
		var n int
		n, w.err = w.src.Read(w.buf[held:min(cap(w.buf), held+chunkSize)])
		w.buf, w.read = w.buf[:held+n], w.read+int64(n)
		if w.onRead != nil {
			w.onRead(w.buf[max(held-overlap, 0):], w.read)
		}
	}
	return true
}

func (w *window) offset() int64 { return w.read - int64(len(w.buf)) }

// lineFrom returns the line that begins at buf[start], with its end. It reports false if that has more than most bytes.
func (w *window) lineFrom(start, most int) (text []byte, whole bool) {
	end := start
	for end-start <= most && w.has(end) {
		if end++; w.buf[end-1] == '\n' {
			break
		}
	}
	return w.buf[start:end], end-start <= most
}

// lineEnd is where the text of a line ends, and whether a line break was found after it.
type lineEnd struct {
	offset int64
	found  bool
}

// skipLine consumes the rest of the line, however long it is, and shows it to see in parts.
func (w *window) skipLine(see func([]byte)) (end lineEnd) {
	for !end.found && w.has(0) {
		n := bytes.IndexByte(w.buf, '\n') + 1
		if end.found = n > 0; !end.found {
			n = len(w.buf)
		}
		if text := bytes.TrimRight(w.buf[:n], "\r\n"); len(text) > 0 {
			end.offset = w.offset() + int64(len(text))
		}
		see(w.buf[:n])
		w.advance(n)
	}
	return end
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
