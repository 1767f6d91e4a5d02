package step

import (
	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/engine/rawjson"
)

// Transform runs an actor whose results depend on nothing but the event, with none of a lane's
// bookkeeping. The results stand until its next call. If the actor fails, or does more than
// emit from its main output, Transform reports false or panics, and a lane must take the event.
func (w *Worker) Transform(event core.Event) (results []core.Event, plain bool) {
	w.watch.See(event)
	c := &w.plain
	c.results, c.unusual = c.results[:0], false
	err := w.handler.Handle(c, event)
	return c.results, err == nil && !c.unusual
}

// TryTransform is Transform, and reports false for a panic.
func (w *Worker) TryTransform(event core.Event) (results []core.Event, plain bool) {
	defer func() { _ = recover() }() // the lane will meet the same panic, and explain it
	return w.Transform(event)
}

// Transforms reports whether the actor has the one hook that Transform runs.
func (w *Worker) Transforms() bool {
	return w.handler != nil && w.admitter == nil && w.subkeyer == nil && !w.actor.Grouped
}

// plainContext serves Transform. Its Context is nil, so the methods that it does not list panic.
type plainContext struct {
	core.Context
	results []core.Event
	unusual bool
}

func (c *plainContext) Emit(event core.Event) {
	c.results, c.unusual = append(c.results, event), c.unusual || len(event) > rawjson.ResultLimits.Bytes
}

func (c *plainContext) EmitTo(string, core.Event) { c.unusual = true }

// Now returns 0. A filter or a map always asks for the time, but Transform runs none that reads $time.
func (*plainContext) Now() int64 { return 0 }

func (*plainContext) Key() (string, bool)  { return "", false }
func (*plainContext) KeyValue() core.Value { return nil }
