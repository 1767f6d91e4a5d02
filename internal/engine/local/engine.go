// Package local runs a whole pipeline in one process, as one stage.
package local

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/stage"
	"github.com/polyp-run/polyp/internal/engine/step"
)

// budget is how many bytes come in and go out before the engine commits by itself.
const budget = 8 << 20

// Engine is a running pipeline. It is not for concurrent use.
type Engine struct {
	ctx     context.Context
	options Options
	stage   *stage.Stage
	results uint64
	// durable is nil without a Store, and sighted stands in for its memory of ids.
	durable *durable
	sighted recentIDs
	files   files
	// err is a failure of the Store or of a Folder. The engine does nothing more after one.
	err error

	sources    []*source
	partitions map[partitionKey]*Partition
	// unnamed is the partition that Feed used last.
	unnamed *Partition
	// stamped counts the timed events. With a Store it goes on from run to run.
	stamped uint64

	calls *stage.Dispatcher
	// asked numbers this run's calls. Of the stored ones, those before dispatched have begun.
	asked, dispatched uint64
	// queueing says that calls of an earlier run, or postponed ones, still wait. No new one may overtake them.
	queueing bool
	// unmade counts, by actor, the calls that a run with no Store has stopped short of.
	unmade   map[string]int
	stopping atomic.Bool
}

// New runs the life cycle's start-up hooks. Ctx bounds outside calls and long
// runs of timers.
func New(ctx context.Context, p *pipeline.Pipeline, options Options) (*Engine, error) {
	e := &Engine{ctx: ctx, options: options, files: newFiles(p, options), partitions: map[partitionKey]*Partition{}, unmade: map[string]int{}}
	e.calls = stage.NewDispatcher(options.Scheduler, budget, e.perform)
	config := stage.Config{
		Pipeline: p, Actors: p.Actors, Whole: true, Workers: make(stage.Workers, len(p.Actors)),
		Driver: (*driver)(e), Budget: budget, Origin: options.Start,
	}
	progress := stage.Progress{Clock: step.Clock{Now: options.Start, Due: step.Never}}
	if options.Store != nil {
		var err error
		if e.durable, err = openDurable(ctx, p, options); err != nil {
			return nil, err
		}
		if err := e.durable.applyEdits(); err != nil {
			return nil, fmt.Errorf("saving state: %w", err)
		}
		saved := &e.durable.saved
		config.Renames = saved.Renames
		config.Storage, config.Origin, progress, e.results = e.durable.volume, saved.Origin, saved.Progress, saved.Results
		e.stamped = saved.Stamped
	}
	p.PreSpawnInit()
	for _, actor := range p.Actors {
		config.Workers.Under(actor, e.durable.layoutOf(actor))
	}
	e.stage, e.queueing = stage.New(config, progress), progress.Calls() > 0
	e.findSources(p)
	err := e.inherit()
	if err == nil {
		err = e.stage.Resume()
	}
	if err == nil {
		err = e.stage.Requeue()
	}
	for _, actor := range p.Actors {
		if err == nil && actor.NeedsStart() {
			err = e.stage.Start(actor)
		}
	}
	if err := e.check(err); err != nil {
		return e, err
	}
	return e, e.Advance(options.Start)
}

// check is small enough to be inlined, as it runs three times for each event.
func (e *Engine) check(err error) error {
	if err != nil {
		e.remember(err)
	}
	return err
}

// remember keeps the first error, unless it only says that ctx ended between two units.
func (e *Engine) remember(err error) {
	if e.err == nil && !errors.Is(err, e.ctx.Err()) {
		e.err = err
	}
}

// Now returns the engine's time.
func (e *Engine) Now() int64 { return e.stage.Now() }

// Due returns a time that is no later than the next timer, than when silence would give
// an actor work, than a postponed call, or than when a file is old enough for Commit to write it.
func (e *Engine) Due() (at int64, ok bool) {
	at = min(e.stage.Due(), e.nextSilence(), e.files.nextDue(), e.callsDue())
	return at, at != step.Never
}

// Feed moves the clock and gives an entry one event, which rawjson.Object has checked.
func (e *Engine) Feed(now int64, entry *pipeline.Actor, event core.Event, origin step.Origin) error {
	if e.unnamed == nil || e.unnamed.Entry != entry {
		e.unnamed = e.Partition(entry, "")
	}
	return e.FeedFrom(now, e.unnamed, event, origin)
}

// FeedFrom is Feed for an entry with several partitions.
func (e *Engine) FeedFrom(now int64, p *Partition, event core.Event, origin step.Origin) error {
	if now > e.Now() || e.stage.Unanswered() > 0 {
		if err := e.Advance(now); err != nil {
			return err
		}
	}
	return e.Take(p, event, origin, 0, stage.Findings{})
}

// Take is FeedFrom straight after Advance. Any commit that it makes has the event.
// At is the event's time if the caller has read it, and otherwise 0. Found is a scout's, or zero.
func (e *Engine) Take(p *Partition, event core.Event, origin step.Origin, at int64, found stage.Findings) error {
	if e.err != nil {
		return e.err
	}
	var m step.Message
	m.Event, m.Origin = event, origin
	latest, heard := p.latest, p.heard
	watermark, err := e.stamp(p, &m, at)
	if err != nil {
		e.Refuse(p.Entry, event, origin, err)
		return e.err
	}
	if err := e.stage.Feed(p.Entry, &m, watermark, found); err != nil {
		return e.check(err)
	}
	if e.stage.Unanswered() > 0 {
		if err := e.makeRoomForCalls(); err != nil {
			return err
		}
	} else if p.latest == latest && p.heard == heard && e.err == nil { // so no watermark has moved
		return e.check(e.stage.Advance(e.Now()))
	}
	return e.Advance(e.Now())
}

// Expect is given a scout's findings for the next few calls of Take, which it makes quicker.
func (e *Engine) Expect(next []stage.Findings) { e.stage.Expect(next) }

// Divide shares the work of an engine with no Store between goroutines, if the pipeline allows. It comes before
// the first event. Until Rejoin, results lag behind the input, and the engine may only be fed and advanced.
func (e *Engine) Divide(goroutines int) { e.stage.Divide(e.ctx, goroutines) }

// Rejoin gives the results that Divide has put off, and ends its goroutines.
func (e *Engine) Rejoin() error { return e.check(e.stage.Rejoin()) }

// Refuse sets aside what came to an entry and is not an event. Its dead letter is
// committed like any other.
func (e *Engine) Refuse(entry *pipeline.Actor, body []byte, origin step.Origin, cause error) {
	if e.err == nil {
		letter := step.Message{Event: body, Origin: origin}.SetAside(entry, cause, e.Now())
		_ = e.check(e.stage.SetAside(letter, func() {})) // the next call returns it
	}
}

// Advance moves the clock, firing timers in time order and upstream first, and
// then takes the replies that have come.
func (e *Engine) Advance(now int64) error {
	if e.err != nil {
		return e.err
	}
	if err := e.check(e.passTime(now)); err != nil || e.stage.Unanswered() == 0 {
		return err
	}
	return e.takeReplies()
}

// Flush applies the end of input, upstream first.
func (e *Engine) Flush() error {
	for _, actor := range e.stage.Actors {
		if !actor.Stateful() && !actor.Sorts {
			continue
		}
		if err := e.flush(actor); err != nil {
			return err
		}
	}
	return e.FinishCalls()
}

func (e *Engine) flush(actor *pipeline.Actor) error {
	if err := e.FinishCalls(); err != nil {
		return err
	}
	end := e.endOf(actor)
	for waits := true; waits; {
		err := e.stage.RunOut(actor, end)
		if waits = errors.Is(err, stage.ErrAwaitsReply); err != nil && !waits {
			return e.check(err)
		}
		if err := e.FinishCalls(); err != nil {
			return err
		}
	}
	if err := e.Commit(); err != nil {
		return err
	}
	return e.check(e.stage.Flush(actor, end, "", func(string) {}))
}

// Close releases what the actors hold open. It does not commit.
func (e *Engine) Close() (err error) {
	e.stopCalls()
	for _, actor := range e.stage.Actors {
		if closeErr := e.stage.Workers.Of(actor).Close(); closeErr != nil {
			err = errors.Join(err, fmt.Errorf("actor %s: %w", actor.Name, closeErr))
		}
	}
	return err
}
