package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/polyp-run/polyp/infra/disk"
	"github.com/polyp-run/polyp/internal/engine/local"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/step"
	"github.com/polyp-run/polyp/internal/events"
)

// session is all that surrounds one run, whatever engine does the work: where
// events come from, where results go, and what the user is told. It is not for
// concurrent use.
type session struct {
	app      *app
	pipeline *pipeline.Pipeline
	sources  []source
	// unwraps has events taken out of their envelopes as they are read. Otherwise a function will do that.
	unwraps bool
	// listeners are the entries that fetch their own events.
	listeners []*pipeline.Actor

	results *events.Printer
	// notes buffers standard error, and dead the file of --dead, if there is one.
	notes, dead *bufio.Writer
	written     []*outputFile
	// folders has those of the outputs with a bucket, by output.
	folders    map[string]*disk.Folder
	progress   progress
	asideCount int
	// dropped says that an event was set aside with no file to keep it. Listeners read it from their goroutines.
	dropped atomic.Bool
	// durable says that a state folder keeps results until they have been written.
	durable bool
	kept    keptFiles
	// tally tells the progress line how much has been done.
	tally func() string
}

func (a *app) newSession(p *pipeline.Pipeline) *session {
	s := &session{app: a, pipeline: p}
	s.notes = bufio.NewWriter(s.progress.hiddenFor(a.stderr))
	s.tally = func() string { return plural(s.results.Count(), "result", "results") }
	return s
}

// read starts reading the sources, one event from each in turn.
func (s *session) read(ctx context.Context) <-chan events.Batch {
	return events.InTurns(ctx, s.inputs())
}

// readByTime is read for a run, in which timed sources keep pace with each other.
func (s *session) readByTime(ctx context.Context, order events.Order) <-chan events.Batch {
	return events.Merge(ctx, order, s.inputs())
}

func (s *session) inputs() []*events.Input {
	inputs := make([]*events.Input, len(s.sources))
	for i, source := range s.sources {
		inputs[i] = source.Input
		source.Reader = s.progress.counting(source.Reader)
	}
	return inputs
}

func (s *session) origin(item *events.Item) step.Origin {
	return step.Origin{File: s.sources[item.Source].name, Line: item.Line}
}

// notef tells the user something, at the next flush.
func (s *session) notef(format string, args ...any) {
	fmt.Fprintf(s.notes, "polyp: "+format+"\n", args...)
}

// reportHeld says in one line how many events were never emitted, and where they are.
func (s *session) reportHeld(held []local.Held) {
	total := 0
	var places []string
	for _, h := range held {
		total += h.Count
		if h.Port == "" {
			places = append(places, fmt.Sprintf("%d in %s", h.Count, h.Actor))
		} else {
			places = append(places, fmt.Sprintf("%d at %s.%s", h.Count, h.Actor, h.Port))
		}
	}
	if total > 0 {
		s.notef("%s still held: %s", plural(total, "event is", "events are"), strings.Join(places, ", "))
	}
}

// flush writes all that is buffered. Call it before waiting for anything.
func (s *session) flush() error {
	err := s.results.Flush()
	if s.dead != nil {
		err = cmp.Or(s.dead.Flush(), err)
	}
	if s.durable {
		err = s.kept.settle(err)
	}
	_ = s.notes.Flush() // there is nowhere to report this
	s.progress.show(s.tally, s.asideCount)
	return err
}

// named puts the name of its file before the place where reading stopped.
func (s *session) named(err error) error {
	if stop, ok := errors.AsType[*events.StopError](err); ok {
		return fmt.Errorf("%s: %w", s.sources[stop.Source].name, err)
	}
	return err
}

// finish closes the session after a run that ended with err, and returns what
// the command should.
func (s *session) finish(err error) error {
	switch err = cmp.Or(s.named(err), s.flush()); {
	case !errors.Is(err, errReaderLeft):
	case s.durable:
		err = errors.New("standard output was closed before all results were written")
	case len(s.written)+len(s.folders) > 0:
		err = errors.New("standard output was closed before the end of input, so the files written are incomplete")
	}
	for _, output := range s.written {
		err = cmp.Or(err, output.file.Close())
	}
	s.closeFolders()
	s.closeSources()
	s.progress.hide()
	if s.asideCount > 0 {
		s.notef("%s set aside", plural(s.asideCount, "event was", "events were"))
		_ = s.notes.Flush()
		if err == nil || errors.Is(err, errReaderLeft) {
			return exitSetAside
		}
	}
	return err
}

// engineOptions connects a local engine to the session. Once results cannot be
// written it calls stop, since timers alone can keep an engine busy for ever.
func (s *session) engineOptions(format func(local.Result) []byte, stop context.CancelCauseFunc) local.Options {
	return local.Options{
		OnDead: s.setAside,
		OnResult: func(result local.Result) {
			if s.results.Print(result.From, format(result)); s.results.Err() != nil {
				stop(s.results.Err())
			}
		},
	}
}

func plural(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
