package local

import (
	"math"
	"slices"

	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/step"
)

// Partition is a part of a source that keeps its own order: a file, or a partition of a
// topic. A timed source's clock is that of its slowest partition.
type Partition struct {
	Name  string
	Entry *pipeline.Actor
	// Waits, if set, reports whether events are on their way, so that it is not silent.
	Waits func() bool

	// number orders the partitions' events of one time.
	number uint64
	// latest is the greatest time so far, and heard is when the last event came.
	latest, heard int64
	ended         bool
}

// source is a timed entry.
type source struct {
	*pipeline.Actor
	partitions []*Partition
	peers      []*source
	// reaches lists the actors whose clocks wait for it.
	reaches []*pipeline.Actor
	// resumed is its watermark when the run began.
	resumed int64
	// began is when its silence began, while it has no partition.
	began int64
	// disorder is the least lateness under which none of this run's events is late.
	disorder int64
}

func (e *Engine) findSources(p *pipeline.Pipeline) {
	for _, actor := range p.TimedSources() {
		clock, _ := e.stage.ClockOf(actor)
		reaches := slices.DeleteFunc(slices.Clone(p.Actors), func(a *pipeline.Actor) bool { return !slices.Contains(a.Sources, actor) })
		e.sources = append(e.sources, &source{Actor: actor, reaches: reaches, resumed: clock.Told, began: e.options.Start})
	}
	for _, s := range e.sources {
		for _, peer := range p.Peers(s.Actor) {
			s.peers = append(s.peers, e.sourceOf(peer))
		}
	}
}

// sourceOf returns nil for an entry that is not timed.
func (e *Engine) sourceOf(entry *pipeline.Actor) *source {
	for _, s := range e.sources {
		if s.Actor == entry {
			return s
		}
	}
	return nil
}

// Partition returns an entry's partition of this name. A new one holds the entry's clock
// back from now on, so ask for all that are known before the first event.
func (e *Engine) Partition(entry *pipeline.Actor, name string) *Partition {
	key := partitionKey{entry, name}
	p := e.partitions[key]
	if p == nil {
		p = &Partition{Name: name, Entry: entry, latest: step.Unset, heard: e.Now()}
		if e.partitions[key] = p; entry.Timing != nil {
			s := e.sourceOf(entry)
			p.number, s.partitions = uint64(len(s.partitions)), append(s.partitions, p)
		}
	}
	return p
}

type partitionKey struct {
	entry *pipeline.Actor
	name  string
}

// End says that a partition will never have another event, in this run or a later one.
func (e *Engine) End(p *Partition) { p.ended = true }

// Hear says that a partition's silence begins no sooner than now, as when its sender
// has had to wait for the engine.
func (p *Partition) Hear(now int64) { p.heard = max(p.heard, now) }

// Assignment is a partition as its source knows it.
type Assignment struct {
	Name  string
	Waits func() bool
}

// Assign makes these the only partitions that hold an entry's clock back.
func (e *Engine) Assign(entry *pipeline.Actor, assigned []Assignment) {
	s := e.sourceOf(entry)
	if s == nil {
		return
	}
	kept := map[*Partition]bool{}
	for _, a := range assigned {
		p := e.Partition(entry, a.Name)
		if kept[p], p.Waits = true, a.Waits; p.ended {
			p.Hear(e.Now())
		}
	}
	for _, p := range s.partitions {
		p.ended = !kept[p]
	}
}

// Disorder returns the least lateness, in milliseconds, under which none of the
// events that a timed entry has had in this run is out of order.
func (e *Engine) Disorder(entry *pipeline.Actor) int64 { return e.sourceOf(entry).disorder }

// stamp dates a partition's next event. It returns the watermark by which to judge it.
func (e *Engine) stamp(p *Partition, m *step.Message, read int64) (watermark int64, err error) {
	timing, wall := p.Entry.Timing, e.Now()
	if timing == nil {
		return step.Unset, nil
	}
	if e.options.Start == 0 {
		wall = math.MaxInt64 // a simulated clock says nothing of what day it is
	}
	at, err := timing.Confirm(read, m.Event, wall)
	if err != nil {
		return step.Unset, err
	}
	if e.stamped == 0 {
		e.beginSilences()
	}
	s := e.sourceOf(p.Entry)
	m.Stamp, watermark = step.SourceStamp(p.Entry, at, p.number<<48+e.stamped), timing.Watermark(p.latest, 0)
	s.disorder = max(s.disorder, p.latest-at, s.resumed+timing.Lateness-at)
	e.stamped, p.latest = e.stamped+1, max(p.latest, at)
	p.Hear(e.Now())
	return watermark, nil
}

// beginSilences counts idle from the first event. Until then no source has held another back,
// and one that a long wait had made idle would find its own first events late.
func (e *Engine) beginSilences() {
	for _, s := range e.sources {
		if s.resumed == step.Unset {
			s.began = e.Now()
			for _, p := range s.partitions {
				p.Hear(s.began)
			}
		}
	}
}

// watermark returns a source's at a time on the wall clock, and the partition that holds it
// back. That is step.Never if none does.
func (s *source) watermark(now int64) (least int64, slowest *Partition) {
	if len(s.partitions) == 0 {
		return s.unheard(now-s.began, true), nil
	}
	least, alone := int64(step.Never), !slices.ContainsFunc(s.partitions, (*Partition).leads)
	for _, p := range s.partitions {
		if p.ended {
			continue
		}
		if now-p.heard >= s.Timing.Idle && p.Waits != nil && p.Waits() {
			p.heard = now
		}
		at := s.unheard(now-p.heard, alone)
		if p.latest != step.Unset {
			at = s.Timing.Watermark(p.latest, now-p.heard)
		}
		if at < least {
			least, slowest = at, p
		}
	}
	return least, slowest
}

func (p *Partition) leads() bool { return !p.ended && p.latest != step.Unset }

// unheard returns the watermark of a partition that has sent nothing in this run. If no
// other has either, it goes on from where the last run left the source.
func (s *source) unheard(silence int64, alone bool) int64 {
	switch {
	case silence < s.Timing.Idle:
		return s.resumed
	case alone && s.resumed != step.Unset:
		return s.resumed + silence - s.Timing.Idle
	}
	return step.Never
}

// tellTime gives each source its watermark. One that holds nobody back keeps up with its peers.
func (e *Engine) tellTime(now int64) {
	for _, s := range e.sources {
		at, _ := s.watermark(now)
		if at == step.Never {
			for _, peer := range s.peers {
				if other, _ := peer.watermark(now); other != step.Never {
					at = min(at, other-s.Timing.Behind(peer.Timing))
				}
			}
		}
		if at == step.Never && !s.hasEnded() {
			at = e.wherePeersStopped(s)
		}
		if at != step.Never {
			e.stage.Tell(s.Actor, at)
		}
	}
}

func (s *source) hasEnded() bool {
	return len(s.partitions) > 0 && !slices.ContainsFunc(s.partitions, func(p *Partition) bool { return !p.ended })
}

// wherePeersStopped is the watermark of an idle source whose peers ended while it still held them back.
func (e *Engine) wherePeersStopped(s *source) int64 {
	at := int64(step.Unset)
	for _, peer := range s.peers {
		if clock, _ := e.stage.ClockOf(peer.Actor); clock.Told != step.Unset {
			at = max(at, clock.Told-s.Timing.Behind(peer.Timing))
		}
	}
	return at
}

// nextSilence returns the first time after the engine's at which silence could give an
// actor work, or step.Never.
func (e *Engine) nextSilence() int64 {
	next := int64(step.Never)
	for _, s := range e.sources {
		own, _ := e.stage.ClockOf(s.Actor)
		need := int64(step.Never)
		for _, actor := range s.reaches {
			if clock, has := e.stage.ClockOf(actor); has && clock.Need() > own.Told {
				need = min(need, clock.Need())
			}
		}
		if need == step.Never {
			continue
		}
		at := s.whenReaches(need)
		if own, _ := s.watermark(e.Now()); own == step.Never {
			for _, peer := range s.peers {
				at = max(at, peer.whenReaches(need+s.Timing.Behind(peer.Timing)))
			}
		}
		if at > e.Now() && at < pipeline.NeverIdle {
			next = min(next, at)
		}
	}
	return next
}

// whenReaches returns when none of a source's partitions holds it back from a watermark, if all stay silent.
func (s *source) whenReaches(watermark int64) (at int64) {
	alone := !slices.ContainsFunc(s.partitions, (*Partition).leads)
	unheard := s.Timing.Idle
	if alone && s.resumed != step.Unset {
		unheard += watermark - s.resumed
	}
	if len(s.partitions) == 0 {
		return s.began + unheard
	}
	for _, p := range s.partitions {
		if p.leads() {
			at = max(at, p.heard+s.Timing.SilenceFor(p.latest, watermark))
		} else if !p.ended {
			at = max(at, p.heard+unheard)
		}
	}
	return at
}

// passTime moves the wall clock, and stops wherever silence gives an actor work.
func (e *Engine) passTime(now int64) error {
	for now = min(now, step.Never-1); len(e.sources) > 0; {
		if e.tellTime(e.Now()); e.Now() >= now {
			break
		}
		// Work that is allowed now may leave other work waiting for silence.
		if err := e.stage.Advance(e.Now()); err != nil {
			return err
		}
		if err := e.stage.Advance(min(now, e.nextSilence())); err != nil {
			return err
		}
	}
	return e.stage.Advance(now)
}

// endOf returns the time at which an actor's input ends.
func (e *Engine) endOf(actor *pipeline.Actor) int64 {
	own, _ := e.stage.ClockOf(actor)
	end := max(own.Latest, own.Now)
	for _, s := range e.sources {
		clock, _ := e.stage.ClockOf(s.Actor)
		end = max(end, clock.Latest)
	}
	if end == step.Unset {
		return e.Now()
	}
	return end
}
