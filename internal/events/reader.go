package events

import (
	"bytes"
	"strings"

	"github.com/polyp-run/polyp/internal/engine/instant"
	"github.com/polyp-run/polyp/internal/engine/rawjson"
)

// reader cuts JSON Lines, an array of events, or objects one after another, into
// items. It needs no format to be chosen: it takes a valid object wherever one
// starts, and only what is not one needs more thought (see broken.go).
type reader struct {
	*cutter
	scanner rawjson.Scanner
}

// layout is what the last event has shown of how the input is laid out.
type layout uint8

const (
	unknownLayout layout = iota
	jsonLines
	// otherLayout is an array, objects of several lines, or objects that share a line.
	otherLayout
)

func (r *reader) run() {
	if timing := r.input.Timing; timing != nil {
		r.scanner.Seek(timing.Field.String())
	}
	if r.last.Line == 0 && r.skipSpace() && r.refuseTable() {
		return
	}
	for r.stop == nil && !r.broken && r.skipSpace() {
		r.next()
		if r.chunks.between = true; len(r.items) >= maxBatch {
			r.handOn()
		}
	}
	if r.ArrayLine > 0 && r.stop == nil {
		r.fail(r.ArrayLine, errNeverClosed)
	}
}

// refuseTable stops at an input that begins like a table and has no JSON in sight, where
// each line would be set aside. A slow stream's first bad line waits only if it has cells.
func (r *reader) refuseTable() bool {
	if r.buf[0] == '{' || r.buf[0] == '[' {
		return false
	}
	if first, _ := r.lineFrom(0, maxHeader); r.input.Live && !bytes.ContainsAny(first, strings.Join(separators, "")) {
		return false
	}
	for at, lines := 0, 0; lines < sampleLines && at < maxHeader && r.has(at); lines++ {
		text, _ := r.lineFrom(at, maxHeader)
		if at += len(text); bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
			return false
		}
	}
	g := bestGuess(r.sample(r.input.Live), "csv")
	if g.fit < 2 || startsWithName.Match(r.buf) {
		return false
	}
	spelling := "csv"
	if g.separator == "\t" {
		spelling = "tsv"
	}
	_, packing := r.input.Format.parts()
	r.fail(0, misnamed("a table such as "+strings.ToUpper(spelling), r.input.Format, formatOf(spelling, packing)))
	return true
}

// next consumes at least one byte, of which the first is not space, or stops the reading.
func (r *reader) next() {
	inArray := r.ArrayLine > 0
	switch c := r.buf[0]; {
	case c == '{':
		if event, n := r.scanner.Leading(r.buf, r.limits); n > 0 && r.endsCleanly(n) {
			r.take(event, nil, n)
			r.dateLast(r.scanner.Found)
		} else {
			r.takeSlowly()
		}
	case inArray && c == ',':
		r.advance(1)
	case inArray && c == ']':
		r.ArrayLine = 0
		r.advance(1)
	case inArray:
		r.takeSlowly()
	case c == '[' && !r.Bare && r.opensArray():
		r.ArrayLine, r.elements, r.Layout = r.line, 0, otherLayout
		r.advance(1)
	case c == byteOrderMark[0] && r.has(len(byteOrderMark)-1) && bytes.HasPrefix(r.buf, byteOrderMark):
		r.buf = r.buf[len(byteOrderMark):] // where files were joined end to end
	default:
		r.takeSlowly()
	}
}

// take hands on the whole value in the next n bytes, which is an event unless it has a problem.
func (r *reader) take(body []byte, problem error, n int) {
	line, isObject := r.line, r.buf[0] == '{'
	if problem == nil && &body[0] == &r.buf[0] {
		r.buf = r.buf[n:] // compact, so there are no lines to count
	} else {
		r.advance(n)
	}
	if r.elements++; r.ArrayLine == 0 && isObject {
		r.learnLayout(line)
	}
	r.add(line, body, problem)
}

// dateLast gives the item that was just taken the timestamp that the scan has passed, if it has.
func (r *reader) dateLast(timestamp []byte) {
	if timestamp != nil && !r.broken {
		r.items[len(r.items)-1].Time, _ = instant.Parse(timestamp, r.input.Timing.Unit)
	}
}

// learnLayout looks at an object outside an array, which began on this line and has been consumed.
func (r *reader) learnLayout(line int) {
	follows := r.SharesLine && line == r.last.Line
	switch r.Bare, r.SharesLine = true, false; {
	case r.line > line:
		r.Layout = otherLayout
	case r.Layout == jsonLines:
	case r.after(0) == '\n' && !follows:
		r.Layout = jsonLines
	default:
		r.Layout, r.SharesLine = otherLayout, true
	}
}

// endsCleanly reports whether the value in the next n bytes is followed by the end
// of its line or, if it is an object, by another. An array's next byte is not waited for.
func (r *reader) endsCleanly(n int) bool {
	if r.ArrayLine > 0 {
		return r.buf[0] == '{' || strings.IndexByte(",]\n", r.after(n)) >= 0
	}
	c := r.after(n)
	return c == '\n' || r.buf[0] == '{' && (c == '{' || c == byteOrderMark[0])
}

// after returns the first byte from buf[n] on that is not blank. The input ends as a line does.
func (r *reader) after(n int) byte {
	for i := n; i-n < r.limits.Bytes && r.has(i); i++ {
		if c := r.buf[i]; !isBlank(c) {
			return c
		}
	}
	return '\n'
}

// opensArray tells an array of events from a bad line such as "[INFO] started".
func (r *reader) opensArray() bool {
	last, count := byte('['), 0
	for i := 1; i < r.limits.Bytes && r.has(i) && r.buf[i] != '\n' && r.buf[i] != '{'; i++ {
		if !isBlank(r.buf[i]) {
			last, count = r.buf[i], count+1
		}
	}
	return last == '[' && count == 0 || last == ',' || last == ']' && count == 1
}
