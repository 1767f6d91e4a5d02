// Package events reads users' event files and prints results.
package events

import (
	"context"
	"errors"
	"io"
	"math"
	"sync/atomic"

	"github.com/polyp-run/polyp/internal/engine/envelope"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/rawjson"
)

// Item is one event of an input, or a stretch of it that is not an event.
type Item struct {
	// Source is the input's place among those given to [Stream] or [Merge].
	Source int
	// Line is where the item starts, counted from 1.
	Line int
	// Body is the event, checked and compact. With a Problem it is the original
	// bytes instead. Its memory stands until [Batch.Release].
	Body    []byte
	Problem error
	// Time is the event's own, if a reader in the background has found it, and otherwise 0.
	Time int64
	// After is where a later reading gives the items that follow this one.
	After Checkpoint
}

// Input is a file of events. It can be read once.
type Input struct {
	Reader io.Reader
	Format Format
	// Columns has the stated types of a table's columns.
	Columns map[string]string
	// Envelope, if set, takes the events out of each JSON item.
	Envelope *envelope.Opener
	// From is where the reading goes on. Reader must stand at its [Checkpoint.FileOffset].
	From Checkpoint
	// MaxUnpacked, if set, is the most bytes that an archive may give, whatever its own size.
	MaxUnpacked int64
	// Timing is nil for a file whose events have no times.
	Timing *pipeline.Timing
	// Latest, if set, is the greatest time among the events before From.
	Latest *int64
	// Live says that a read may wait for a writer, as that of a pipe does.
	Live bool

	bytesRead int64
	readErr   error
	// items counts those read so far, and starved says that the reader waits for the writer.
	items   atomic.Int64
	starved atomic.Bool
}

// NewInput returns a file as an entry of a pipeline reads it. The entry may be nil.
func NewInput(file io.Reader, name string, entry *pipeline.Actor) *Input {
	in := &Input{Reader: file, Format: FormatOf(name)}
	if entry == nil {
		return in
	}
	in.Timing = entry.Timing
	if params, ok := entry.New().(*pipeline.Input); ok {
		if in.Columns, in.Envelope = params.Columns, new(envelope.For(params)); params.Format != nil {
			in.Format = Format(*params.Format)
		}
	}
	return in
}

// Silent reports whether the input waits for its writer, and has no items but
// those that the caller has taken. One that has ended is not silent.
func (in *Input) Silent(taken int) bool {
	return in.starved.Load() && in.items.Load() == int64(taken)
}

func (in *Input) stream(ctx context.Context, source int) <-chan Batch {
	return produce(ctx, func(send func(Batch) error) error {
		return in.read(source, rawjson.EventLimits, func(batch Batch) error {
			in.date(batch.Items)
			in.items.Add(int64(len(batch.Items)))
			return send(batch)
		})
	})
}

// date spares the engine's goroutine the search for each event's time. The engine explains any failure.
func (in *Input) date(items []Item) {
	for i := range items {
		if item := &items[i]; in.Timing != nil && item.Time == 0 && item.Problem == nil {
			item.Time, _ = in.Timing.TimeOf(item.Body, math.MaxInt64)
		}
	}
}

// Each reads the input on the caller's goroutine. It returns the first error of deliver
// or of the Reader, or a [*StopError] for a fault of the content.
func (in *Input) Each(deliver func([]Item) error) error {
	return in.read(0, rawjson.EventLimits, func(batch Batch) error { return deliver(batch.Items) })
}

// read calls deliver with what it has before every read of the file, so that a
// slow stream's events never wait for later ones.
func (in *Input) read(source int, limits rawjson.Limits, deliver func(Batch) error) error {
	c := &cutter{input: in, limits: limits, source: source, last: in.From, notes: in.From.notes(), elements: in.From.Elements}
	c.line, c.Part = max(in.From.Line, 1), 0
	spelling, _ := in.Format.parts()
	var u *unwrapper
	if spelling == "json" && in.Envelope != nil {
		u = &unwrapper{opener: in.Envelope, before: in.From}
		c.onRead = u.search
	}
	c.handOn = func() {
		if u != nil && len(c.items) > 0 {
			c.items = u.unwrap(c.items)
		}
		if len(c.items) > 0 {
			if err := deliver(Batch{Items: c.items, chunks: c.chunks.lend()}); err != nil {
				c.err, c.broken = err, true
			}
			c.items = spareItems()
		}
	}
	switch c.err = c.openText(); {
	case c.err != nil:
	case spelling == "json":
		(&reader{cutter: c}).run()
	default:
		(&table{cutter: c}).run()
	}
	c.handOn()
	return c.outcome()
}

func (c *cutter) outcome() error {
	fault, ofContent := errors.AsType[contentError](c.err)
	switch {
	case c.stop != nil && !c.broken:
	case ofContent && c.read == 0:
		c.fail(0, fault.error)
	case ofContent:
		c.fail(c.line, fault.error)
	case errors.Is(c.err, io.EOF):
		return nil
	default:
		return c.err
	}
	return c.stop
}
