package stage

import (
	"math"

	"github.com/polyp-run/polyp/internal/engine/step"
)

// DueUnknown, as the due time with which a stage is resumed, makes it look for its timers.
const DueUnknown = math.MinInt64

// Due returns a time that is no later than the next timer on the wall clock, or step.Never.
func (s *Stage) Due() int64 {
	s.earliest()
	return s.progress.Clock.Due
}

// earliest returns the node with the next timer, the one furthest upstream of a
// tie, and brings the stage's due time up to date.
func (s *Stage) earliest() (first *node) {
	due := int64(step.Never)
	for _, n := range s.untimed {
		if at := n.lane.Due(); at < due {
			first, due = n, at
		}
	}
	s.progress.Clock.Due = due
	return first
}

// Advance moves the wall clock from timer to timer, up to now, and then event time as
// far as the watermarks allow.
func (s *Stage) Advance(now int64) error {
	clock := &s.progress.Clock
	for now = min(max(now, clock.Now), step.Never-1); clock.Due <= now; {
		n := s.earliest()
		if clock.Due > now {
			break
		}
		clock.Now = max(clock.Now, clock.Due)
		n.lane.SetHorizon(now)
		if _, err := s.fireTimerOf(n); err != nil {
			return err
		}
	}
	clock.Now = now
	if err := s.release(); err != nil || s.team == nil || s.team.weight < roundWeight {
		return err
	}
	return s.playRound(maxOpenRounds)
}

// Jump moves the clock and fires nothing. An actor's overdue timers then fire just
// before its next message, or at the next Advance.
func (s *Stage) Jump(now int64) { s.progress.Clock.Now = max(s.Now(), now) }

// fireTimerOf runs a node's next timer as a unit, if that is due.
func (s *Stage) fireTimerOf(n *node) (fired bool, err error) {
	lane := s.laneOf(n)
	if lane.Due() > lane.Now() || !lane.IsDue() {
		return false, lane.Err()
	}
	// What was deferred earlier may be the very message that waits for this timer.
	earlier := s.progress.Deferred
	err = s.doAlone(Unit{Kind: Timer, Actor: n.actor.Name, Due: lane.Due()}, n, func() {
		lane.Tick()
		s.pass(n)
	})
	if err != nil {
		return true, err
	}
	return true, s.resumeDownTo(earlier)
}
