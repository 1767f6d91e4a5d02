package stage

import (
	"github.com/polyp-run/polyp/internal/engine/instant"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/step"
)

// release does the work that the watermarks allow, the earliest first. So an actor takes
// each result of the one before it as soon as it may, and few wait in between.
func (s *Stage) release() error {
	for s.stirred && !s.AwaitsReply() {
		var first *node
		for _, n := range s.clocked {
			if s.moveClock(n); n.hasWork(n.time.in, n.time.in) && (first == nil || s.comesFirst(n, first)) {
				first = n
			}
		}
		if first == nil || s.err != nil {
			s.stirred = false
			return s.err
		}
		if s.takeRun(first) {
			continue
		}
		if err := s.work(first, first.time.in); err != nil {
			return err
		}
	}
	return nil
}

// takeRun has a node take the events that come before all other work, and reports whether there
// were any. That is for a stage with nothing to commit, where units would only take time.
func (s *Stage) takeRun(n *node) (took bool) {
	if s.Storage != nil || !n.time.sorts {
		return false
	}
	waiting, before, results := &n.time.waiting.fresh, n.time.in, n.count.Out
	for _, other := range s.clocked {
		if other != n {
			before = min(before, other.due(), other.time.waiting.firstTime())
		}
	}
	cold := n.stateful && n.lane.Cold()
	// A result may give another node work.
	for ; waiting.firstTime() < min(before, n.due()) && n.count.Out == results && s.Unanswered() == 0; took = true {
		n.time.Now = max(n.time.Now, waiting.firstTime())
		if cold {
			if keys := waiting.nextKeys(s.keys[:0]); len(keys) > 0 {
				n.lane.Warm(keys)
			}
		}
		if waiting.take(&n.message); n.isOutput {
			s.output(n, &n.message)
		} else {
			s.apply(n, &n.message)
		}
		s.answerCollects()
	}
	return took
}

// hasWork reports whether a node's next work is an event before events, or a timer that is due by timers.
func (n *node) hasWork(events, timers int64) bool {
	first, due := n.time.waiting.firstTime(), n.due()
	if due <= first {
		return due <= timers && due != step.Never
	}
	return first < events
}

func (s *Stage) comesFirst(n, other *node) bool {
	own, others := s.nextStamp(n), s.nextStamp(other)
	return own.Compare(&others) < 0
}

func (s *Stage) nextStamp(n *node) step.Stamp {
	if n.due() > n.time.waiting.firstTime() {
		if m, _ := s.firstWaiting(n); m != nil {
			return m.Stamp
		}
	}
	return step.TimerStamp(n.actor, n.due())
}

// work runs a node's next event or timer. Its clock is about to move as far as horizon.
func (s *Stage) work(n *node, horizon int64) error {
	first, due := n.time.waiting.firstTime(), n.due()
	if due <= first {
		s.laneOf(n).SetTime(due)
		n.lane.SetHorizon(min(first, horizon))
		_, err := s.fireTimerOf(n)
		return err
	}
	m, _ := s.firstWaiting(n)
	if m == nil {
		return s.err
	}
	unit := Unit{Kind: Event, Actor: n.actor.Name, Event: m.Event}
	if n.isOutput {
		unit.Kind = Routing
	}
	return s.do(unit, n, func() {
		if m = s.takeWaiting(n); m == nil {
			return
		} else if n.isOutput {
			s.output(n, m)
			return
		}
		if n.stateful {
			s.laneOf(n).SetTime(first)
		}
		s.apply(n, m)
	})
}

// mustWait reports whether a message has to wait for its actor's clock, and notes its time.
func (n *node) mustWait(m *step.Message) bool {
	t := n.time
	if t == nil {
		return false
	}
	if m.Stamp.Timed() {
		t.Earliest, t.Latest = min(t.Earliest, m.Stamp.Time), max(t.Latest, m.Stamp.Time)
		return t.sorts
	}
	// An actor that reads the clock takes nothing until there is a time to read.
	return n.readsClock && (t.Now == step.Unset || t.waiting.firstTime() == step.Unset)
}

// date gives a message the time at which a timed actor with state takes it. That is the
// actor's own, for one that is untimed or that its clock has passed.
func (s *Stage) date(n *node, m *step.Message) {
	switch now := s.laneOf(n).Now(); {
	case m.Stamp.Timed() && (m.Stamp.Time >= now || !n.time.sorts):
	case now == step.Unset:
		m.Stamp.Time = s.Now()
	default:
		m.Stamp = m.Stamp.At(now)
	}
}

// admit stamps an event that has come to a timed source with no stamp, and checks that it is on time.
func (s *Stage) admit(n *node, m *step.Message, watermark int64) error {
	timing := n.actor.Timing
	if m.Past != nil && m.Past.Untimed {
		return nil
	}
	if !m.Stamp.Timed() {
		at, err := timing.TimeOf(m.Event, s.Now())
		if err != nil {
			return err
		}
		m.Stamp = step.SourceStamp(n.actor, at, 0)
	}
	if by := max(watermark, n.time.Now) - m.Stamp.Time; by > 0 {
		return step.LateBecause("the event is late by %s, and would have been taken with lateness: %s", instant.Length(by), instant.Length(timing.Lateness+by))
	}
	return nil
}

// turnAway sends an event that a source cannot take out by its late port, or sets it aside.
func (s *Stage) turnAway(n *node, m *step.Message, cause error) {
	n.count.In++
	if m.Stamp = (step.Stamp{}); step.IsLate(cause) && n.actor.Setup.Linked[pipeline.LatePort] {
		s.send(n, &step.Result{Port: pipeline.LatePort, Key: m.Key, Event: m.Event, Origin: m.Origin})
	} else {
		s.setAside(n, m.SetAside(n.actor, cause, s.Now()))
	}
}
