package stage

import (
	"maps"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/step"
)

// A watermark says that no event before it will follow. An actor's clock follows the
// least watermark of its feeders: it takes the events before that, and fires the
// timers that are due by it. The watermarks of feeders in this stage are read
// directly. Those of sources and of other lanes are told by the driver.

// Clock is one timed actor's event time in one stage. A time with no reading is step.Unset.
type Clock struct {
	_ struct{} `cbor:",toarray"`
	// Told is the watermark that the driver gave last.
	Told int64
	// Now never goes back. All events and timers before it have been taken.
	Now int64
	// Out is the watermark of the actor's results, as of the last [Stage.Confirm].
	Out int64
	// Due is no later than the earliest timer, and First is the time of the first of
	// the Waiting events. Either may be step.Never.
	Due, First int64
	Waiting    int
	// Earliest and Latest bound the times of the events that have come.
	Earliest, Latest int64
}

// NewClock returns a clock that nothing has reached, and that reads now.
func NewClock(now int64) Clock {
	return Clock{Told: now, Now: now, Out: step.Unset, Due: step.Never, First: step.Never, Earliest: step.Never, Latest: step.Unset}
}

// Need returns the least watermark that would give the actor work, or step.Never.
func (c Clock) Need() int64 {
	if c.First == step.Never {
		return max(c.Due, step.Unset+1)
	}
	return max(min(c.Due, c.First+1), step.Unset+1)
}

// ClockOf returns an actor's clock, as of the last Save.
func (p Progress) ClockOf(actor string) Clock {
	if c, found := p.Clocks[actor]; found {
		return c
	}
	return NewClock(step.Unset)
}

// TimeOf returns the time with which an actor's keys are resumed.
func (p Progress) TimeOf(actor *pipeline.Actor) step.Clock {
	if !actor.Timed || !actor.Stateful() {
		return p.Clock
	}
	c := p.ClockOf(actor.Name)
	if p.Clock.Due == DueUnknown {
		c.Due = DueUnknown
	}
	return step.Clock{Now: c.Now, Due: c.Due}
}

// timing is a node's part in event time.
type timing struct {
	Clock
	// sorts says that the actor's events wait for its clock.
	sorts bool
	// feeders are those in this stage, and told says that there are others, or a source.
	feeders []*node
	told    bool
	// in is the least watermark of them all.
	in      int64
	waiting waitlist
}

func (s *Stage) addClock(n *node) {
	t := &timing{Clock: s.progress.ClockOf(n.actor.Name), sorts: n.actor.Sorts, told: n.actor.Timing != nil}
	t.in, t.waiting.saved, t.waiting.firstSaved = t.Now, t.Waiting, t.First
	for _, feeder := range n.actor.Feeders {
		if s.Whole || n.actor.FeedsInLane(feeder) {
			t.feeders = append(t.feeders, &s.nodes[feeder.Index])
		} else {
			t.told = true
		}
	}
	n.time, s.clocked, s.stirred = t, append(s.clocked, n), true
}

// Tell gives an actor the watermark of its source, or of its feeders in other lanes.
// The next Advance does what that allows.
func (s *Stage) Tell(actor *pipeline.Actor, watermark int64) {
	if t := s.nodes[actor.Index].time; t != nil && watermark > t.Told {
		t.Told, s.stirred = watermark, true
	}
}

// ClockOf returns a timed actor's clock as it is now, and whether it has one here.
func (s *Stage) ClockOf(actor *pipeline.Actor) (Clock, bool) {
	n := &s.nodes[actor.Index]
	if n.time == nil {
		return NewClock(step.Unset), false
	}
	n.time.Due, n.time.First, n.time.Waiting = n.due(), n.time.waiting.firstTime(), n.time.waiting.len()
	return n.time.Clock, true
}

// Confirm says that all results so far have reached their queues, so that the
// actors' watermarks may follow them.
func (s *Stage) Confirm() {
	for _, n := range s.clocked {
		if s.progress.Deferred == 0 {
			n.time.Out = max(n.time.Out, s.watermarkOf(n))
		}
	}
}

// due returns a time that is no later than a timed node's next timer.
func (n *node) due() int64 {
	if !n.stateful {
		return step.Never
	}
	return max(n.lane.Due(), step.Unset)
}

// watermarkOf returns the watermark of a node's results.
func (s *Stage) watermarkOf(n *node) int64 {
	out := n.time.Now
	if n.actor.Depends.Has(core.OnSpans) {
		out = min(out, n.due()-1)
	}
	if n.callsOut && s.progress.CallTimes.Any {
		out = min(out, s.progress.CallTimes.Older, s.progress.CallTimes.Newer)
	}
	return out
}

// moveClock takes a node's clock as far as it can go without doing any work.
func (s *Stage) moveClock(n *node) {
	t, in := n.time, int64(step.Never)
	if t.told {
		in = t.Told
	}
	for _, feeder := range t.feeders {
		in = min(in, s.watermarkOf(feeder))
	}
	if t.in = max(t.in, in); n.team != nil {
		return
	}
	if t.Now == step.Unset {
		// Untimed events may wait for this first reading, which must not pass a timed one.
		t.Now = min(t.in, t.Earliest)
	}
	t.Now = max(t.Now, min(t.in, t.waiting.firstTime(), n.due()))
}

func (s *Stage) saveClocks() {
	if len(s.clocked) == 0 {
		return
	}
	clocks := make(map[string]Clock, len(s.clocked))
	maps.Copy(clocks, s.progress.Clocks)
	for _, n := range s.clocked {
		s.saveWaiting(n)
		clocks[n.actor.Name], _ = s.ClockOf(n.actor)
	}
	s.progress.Clocks = clocks
}

// callTimes bounds the times of the outside calls that wait, since a reply keeps its
// event's time. It takes them in two generations, so it is small however many there are.
type callTimes struct {
	_   struct{} `cbor:",toarray"`
	Any bool
	// Of the calls numbered below Split, Left still wait.
	Split uint64
	Left  int
	// Older is no later than any of those, and Newer than any other.
	Older, Newer int64
}

func (p *Progress) noteCall(stamp *step.Stamp) {
	if c := &p.CallTimes; stamp.Timed() && c.Any {
		c.Newer = min(c.Newer, stamp.Time)
	} else if stamp.Timed() {
		*c = callTimes{Any: true, Split: p.Asked, Left: p.Calls(), Older: step.Never, Newer: stamp.Time}
	}
}

func (p *Progress) noteAnswer(number uint64) {
	c := &p.CallTimes
	if number < c.Split {
		c.Left--
	}
	if p.Calls() == 0 {
		*c = callTimes{}
	} else if c.Any && c.Left <= 0 {
		*c = callTimes{Any: true, Split: p.Asked, Left: p.Calls(), Older: c.Newer, Newer: step.Never}
	}
}
