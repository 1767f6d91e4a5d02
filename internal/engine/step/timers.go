package step

import (
	"errors"
	"fmt"

	"github.com/polyp-run/polyp/core"
)

// Due returns a time that is no later than the earliest timer, or Never. It is
// exact for a lane with no backing.
func (l *Lane) Due() int64 { return min(l.timers.earliestInMemory(), l.timers.unreadDue) }

// IsDue reports whether Tick has a timer to run.
func (l *Lane) IsDue() bool {
	now := min(l.now, Never-1) // even at the end of time, what is not set is not due
	t := &l.timers
	for t.unreadComesFirst(now) && l.err == nil {
		l.loadTimers()
	}
	return t.earliestInMemory() <= now && l.err == nil
}

// Tick runs the earliest timer that is due, and reports whether there was one.
// Timers go by due time, then key, then name. The timer's hook sees the time at
// which it was due.
func (l *Lane) Tick() bool {
	if !l.IsDue() {
		return false
	}
	s := l.timers.first()
	if l.timers.unwarmed != nil {
		l.warmTimers()
	}
	l.beginTimer(s, s.timer.due)
	// After a redeploy that changed expire or forget, none of these may be due. Settling corrects the timer.
	switch due := s.timer.due; {
	case s.failure != nil:
		l.clearOut(s)
	case s.leaving:
		l.forgetKey(s)
	case l.nextExpiry(s) <= due:
		l.expireOldest(s, due)
	case s.nextTimer() <= due:
		l.runTimer(s)
	case s.timeout <= due:
		l.runTimeout(s)
	case l.forgetTime(s) <= due:
		l.forgetKey(s)
	}
	l.settle(s)
	return true
}

// runTimer runs the earliest timer that the actor has set. That of WakeAt has the name "".
func (l *Lane) runTimer(s *slot) {
	due, name, what := s.nextTimer(), "", "timer"
	if s.wake == due {
		s.wake = Never
	} else {
		name = l.popNamed(s)
		what = fmt.Sprintf("timer %q", name)
	}
	err := l.runUnprompted(s, what, due, func(c core.Context) error {
		if waker, ok := l.worker.instance.(core.Waker); ok && name == "" {
			return waker.Wake(c)
		}
		if handler, ok := l.worker.instance.(core.TimerHandler); ok {
			return handler.OnTimer(c, name)
		}
		if name == "" {
			return errors.New("the actor has no Wake method")
		}
		return errors.New("the actor has no OnTimer method")
	})
	if err != nil {
		l.timerFailed(s, due, err)
	}
}

func (l *Lane) startTimeout(s *slot) {
	timeout := l.actor.Timeout
	if timeout == nil || s.exited {
		return
	}
	switch every := max(1, timeout.Every.Milliseconds()); {
	case s.timeout == Never:
		s.timeout = l.now + timeout.Every.Milliseconds()
	case s.timeout-l.now > every && l.skipsTimeouts():
		// The key was not silent all the way to the horizon after all.
		s.timeout -= (s.timeout - l.now - 1) / every * every
	}
}

// resetter is an actor whose timeout only empties its state, so that a second one
// with no event in between does nothing.
type resetter interface{ TimeoutOnlyResets() }

// skipsTimeouts is false with fire patterns, since an expiry can fire the actor with no arrival.
func (l *Lane) skipsTimeouts() bool {
	_, resets := l.worker.instance.(resetter)
	return resets && l.actor.Patterns == nil
}

// SetHorizon says how far the clock is about to move, so that timeouts which would
// do nothing on the way can be skipped. It changes no result.
func (l *Lane) SetHorizon(at int64) { l.horizon = at }

func (l *Lane) runTimeout(s *slot) {
	due, timeout := s.timeout, l.actor.Timeout
	s.timeout = Never
	handler, ok := l.worker.instance.(core.TimeoutHandler)
	if !ok || timeout == nil {
		return
	}
	_ = l.runUnprompted(s, "timeout", due, handler.Timeout)
	if timeout.Exit {
		l.exit(s)
		return
	}
	every := max(1, timeout.Every.Milliseconds())
	if s.timeout = due + every; l.horizon > due && l.skipsTimeouts() {
		s.timeout += (l.horizon - due) / every * every
	}
}

// exit ends a key. A grouped actor starts that key afresh on its next event.
func (l *Lane) exit(s *slot) {
	for q := l.oldest(s, ""); q != nil; q = l.oldest(s, "") {
		m := l.pop(s, q)
		l.setAside(&m, errExited)
	}
	l.clear(s)
	s.exited = !l.actor.Grouped
}
