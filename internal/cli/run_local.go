package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"runtime"
	"slices"
	"time"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/infra"
	"github.com/polyp-run/polyp/internal/engine/local"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/stage"
	"github.com/polyp-run/polyp/internal/engine/step"
	"github.com/polyp-run/polyp/internal/events"
)

const (
	ballast = 6 << 20
	// maxTeam bounds the goroutines that share the keys, since one goroutine deals all their messages.
	maxTeam = 8
	// commitEvery is the longest that a backlog of input puts off a commit.
	commitEvery = 250 * time.Millisecond
)

// localRun drives an engine by the wall clock. Events are read and checked on
// other goroutines, and only this one touches the engine.
type localRun struct {
	*session
	engine *local.Engine
	// batches is nil once the files have ended.
	batches <-chan *scoutedBatch
	// scouts holds those that are idle.
	scouts    chan *stage.Scout
	listening *listeners
	// partitions has one for each source.
	partitions []*local.Partition
	// slow says that one event may take as long as an outside call, so the clock
	// is read for each, not for each batch.
	slow bool
	// answered has a value when outside calls have been answered.
	answered infra.Goroutines
	// committed is when the engine last wrote to its state folder.
	committed time.Time
	// flushes says that the end of input will be applied.
	flushes bool
	// reached is how far each source has been taken, and saved how far the state folder has it.
	reached, saved []position
	// taken counts each source's items in this run, and hadTurn is the untimed file that gave the last.
	taken   []int
	hadTurn int
	// unwritten says that the state folder holds results which could not be written.
	unwritten bool
	// drained says that the run has ended with no event held.
	drained bool
}

func runLocally(interrupt context.Context, s *session, state *stateFolder, flush, again bool) error {
	// Input that never ends by itself is ended by Ctrl-C, and the engine must
	// outlive that to apply the end of input, or to save whole events.
	endless := len(s.listeners) > 0 || len(s.sources) == 0
	base := interrupt
	if endless || state.given() {
		base = context.WithoutCancel(interrupt)
	}
	ctx, stop := context.WithCancelCause(base)
	defer stop(nil)

	// With little state, the collector would run after every few chunks of input.
	// Memory that is never touched spaces it out, and is never resident itself.
	defer runtime.KeepAlive(make([]byte, ballast))

	r := &localRun{
		session: s, slow: slices.ContainsFunc(s.pipeline.Actors, isCaller), flushes: flush, answered: infra.NewGoroutines(),
		reached: make([]position, len(s.sources)), saved: make([]position, len(s.sources)), taken: make([]int, len(s.sources)),
	}
	options := s.engineOptions(func(result local.Result) []byte { return result.Event }, stop)
	options.Start, options.RunID, options.Sync, options.Scheduler = wallClock(), rand.Text(), r.afterSave, r.answered
	options.Folders, options.BeforeCommit, options.Wall = s.engineFolders(), r.beforeSave, wall{interrupt, s}
	engine, err := state.newEngine(ctx, s, s.pipeline, options)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	if r.engine = engine; r.durable {
		if err := r.resume(state.dir, again); err != nil {
			return errors.Join(err, engine.Close())
		}
	}
	s.tally = func() string { return plural(s.results.Count()+engine.Filed(), "result", "results") }
	r.announce()
	if len(s.sources) > 0 {
		r.batches = r.scout(ctx, s.readByTime(ctx, events.ByWatermark))
	}
	// Dividing the keys delays results, which would matter for live input.
	if cores := runtime.GOMAXPROCS(0); cores > 1 && !r.durable && !s.isLive() {
		engine.Divide(min(cores, maxTeam))
	}
	r.listening = s.listen(interrupt, s.listeners)
	err = cmp.Or(r.untilEndOfInput(interrupt), engine.Rejoin())
	r.listening.stop()

	if err == nil || endless && errors.Is(err, context.Canceled) {
		if err = engine.Advance(wallClock()); err == nil && flush {
			err = engine.Flush()
		}
	}
	err = r.end(err)
	r.listening.finish(err == nil && r.drained && r.flush() == nil)
	return cmp.Or(err, engine.Close())
}

// end saves what a run that stopped with err has done, and says what it left undone.
func (r *localRun) end(err error) error {
	failed := cmp.Or(r.results.Err(), r.engine.StopCalls())
	r.engine.CloseFiles()
	if failed = cmp.Or(failed, r.commit()); failed == nil && err == nil && r.batches == nil {
		r.finishAgain()
		failed = r.commit()
	}
	if r.durable && (r.batches != nil || failed != nil) {
		r.reportSaved()
	}
	if failed != nil {
		return failed
	}
	held, heldErr := r.engine.Held()
	r.reportHeld(held)
	r.reportLateness()
	r.debriefScouts()
	r.reportUnseen(r.engine)
	r.drained = len(held) == 0
	return cmp.Or(err, heldErr)
}

// commit saves the state, if there is a folder for it, and writes the results.
func (r *localRun) commit() error {
	if err := r.engine.Commit(); err != nil {
		return err
	}
	r.committed = time.Now()
	return r.afterSave()
}

// commitUnlessBusy lets batches that are waiting share one write to the state folder.
func (r *localRun) commitUnlessBusy() error {
	if r.durable && len(r.batches) > 0 && time.Since(r.committed) < commitEvery {
		return nil
	}
	return r.commit()
}

// commitIfSlow writes the results of a call that was made at once, which none is with a
// state folder, and begins those that have waited for a commit.
func (r *localRun) commitIfSlow() error {
	if r.slow && (!r.durable && r.engine.Calls() == 0 || time.Since(r.committed) >= commitEvery) {
		return r.commit()
	}
	return nil
}

func wallClock() int64 { return time.Now().UnixMilli() }

func isCaller(actor *pipeline.Actor) bool {
	_, calls := actor.Type.Actor.(core.Caller)
	return calls
}

func (r *localRun) untilEndOfInput(interrupt context.Context) error {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for r.batches != nil || r.listening.running > 0 || r.engine.Calls() > 0 || r.engine.Postponing() || r.generating() {
		if err := r.commitUnlessBusy(); err != nil {
			return err
		}
		timer.Stop()
		if due, ok := r.engine.Due(); ok {
			// The cap keeps the duration in range, and catches up after a laptop's sleep.
			timer.Reset(time.Duration(min(due-wallClock(), 1000)) * time.Millisecond)
		}
		var err error
		select {
		case <-interrupt.Done():
		case <-timer.C:
			err = r.engine.Advance(wallClock())
		case <-r.answered:
			err = r.engine.Advance(wallClock())
		case batch, open := <-r.batches:
			if open {
				err = r.feed(interrupt, batch)
			} else {
				r.batches = nil
				err = r.endFiles(func(source) bool { return true })
			}
		case d := <-r.listening.deliveries:
			err = r.accept(d)
			d.done <- err
		case err = <-r.listening.ended:
			r.listening.running--
		}
		if err = cmp.Or(err, interrupt.Err()); err != nil {
			return err
		}
	}
	return nil
}

// generating reports whether the run must go on for an actor that makes its own events.
func (r *localRun) generating() bool {
	hasInput := len(r.sources) > 0
	if hasInput && !r.flushes {
		return false // the next run carries on
	}
	return slices.ContainsFunc(local.Generators(r.pipeline), func(actor *pipeline.Actor) bool {
		view, _ := r.engine.View(actor, "")
		return local.PutsOffEnd(view, hasInput)
	})
}

func (r *localRun) feed(interrupt context.Context, batch *scoutedBatch) error {
	batch.done.Wait()
	defer batch.recycle()
	batch.report.Fetch()
	for i := range batch.Items {
		item := &batch.Items[i]
		// Timers may cause a save, which must not count an event that is still to come.
		if i == 0 || r.slow {
			if err := r.engine.Advance(wallClock()); err != nil {
				return err
			}
		}
		if found := batch.report.Findings; i%step.WarmAhead == 0 && i < len(found) {
			r.engine.Expect(found[i:min(i+step.WarmAhead, len(found))])
		}
		r.pass(item)
		if item.Problem != nil {
			r.engine.Refuse(r.sources[item.Source].entry, item.Body, r.origin(item), item.Problem)
			continue
		}
		if err := r.engine.Take(r.partitions[item.Source], item.Body, r.origin(item), item.Time, batch.findings(i)); err != nil {
			return err
		}
		if r.slow {
			if err := cmp.Or(r.commitIfSlow(), interrupt.Err()); err != nil {
				return err
			}
		}
	}
	if batch.Ended != nil {
		return r.endFiles(func(file source) bool { return file.Input == batch.Ended })
	}
	return batch.Err
}
