package actors

import (
	"slices"
	"sort"

	"github.com/polyp-run/polyp/core"
)

// sessionWindow keeps a pane for each open session, which ends one gap after its
// last event. On arrival time there is at most one.
type sessionWindow struct {
	contents
	gap int64
	// clock is nil on arrival time.
	clock *eventClock
}

func (w *sessionWindow) Handle(c core.Context, event core.Event) error {
	if w.clock != nil {
		return w.handleOnEventTime(c, event)
	}
	if err := w.read(event); err != nil {
		return err
	}
	s := core.State[windowState](c)
	w.add(c, s, w.sessionAt(s, c.Now()), event)
	c.WakeAt(s.Panes[0].End)
	return nil
}

func (w *sessionWindow) handleOnEventTime(c core.Context, event core.Event) error {
	at, err := w.clock.timeOf(event)
	if err != nil {
		return err
	}
	s := core.State[windowState](c)
	if w.late(s, at) {
		c.EmitTo("late", event)
	} else {
		if err := w.read(event); err != nil {
			return err
		}
		w.add(c, s, w.sessionAt(s, at), event)
		w.closeThrough(c, s, at-w.clock.lateness)
	}
	w.clock.restartIdle(c, s)
	return nil
}

// late reports whether an event's session is closed: it comes before the end of
// an emitted one, or it reaches no open one and would itself be over.
func (w *sessionWindow) late(s *windowState, at int64) bool {
	if s.AnyEmitted && at < s.Emitted {
		return true
	}
	reachesOpen := len(s.Panes) > 0 && at+w.gap > s.Panes[0].Start
	return s.Begun && at+w.gap <= s.Watermark && !reachesOpen
}

// sessionAt returns the session of an event, having merged those that it bridges.
func (w *sessionWindow) sessionAt(s *windowState, at int64) *pane {
	i := sort.Search(len(s.Panes), func(i int) bool { return s.Panes[i].End > at })
	if i == len(s.Panes) || s.Panes[i].Start >= at+w.gap {
		s.Panes = slices.Insert(s.Panes, i, pane{Start: at, End: at + w.gap})
		return &s.Panes[i]
	}
	session := &s.Panes[i]
	session.Start, session.End = min(session.Start, at), max(session.End, at+w.gap)
	// A session is a gap long at least, so an event cannot reach a third.
	if i+1 < len(s.Panes) && s.Panes[i+1].Start < session.End {
		w.merge(session, &s.Panes[i+1])
		s.Panes = slices.Delete(s.Panes, i+1, i+2)
	}
	return session
}

func (w *sessionWindow) closeThrough(c core.Context, s *windowState, watermark int64) {
	s.raise(watermark)
	for len(s.Panes) > 0 && s.Panes[0].End <= s.Watermark {
		emitSpan(c, w.result(c, s, s.Panes[:1]), s.Panes[0].Start, s.Panes[0].End)
		s.Emitted, s.AnyEmitted = s.Panes[0].End, true
		w.retire(c, s, 1)
	}
}

func (w *sessionWindow) Wake(c core.Context) error {
	s := core.State[windowState](c)
	if len(s.Panes) > 0 {
		w.closeThrough(c, s, s.Panes[len(s.Panes)-1].End)
	}
	if w.clock == nil {
		*s = windowState{}
	}
	return nil
}
