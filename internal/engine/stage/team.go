package stage

import (
	"cmp"
	"context"
	"slices"
	"unsafe"

	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/step"
)

// team divides one actor's keys between goroutines, as lanes do between functions on AWS.
//
// The stage deals the actor's messages out in rounds, each with the watermark so far. A few
// rounds later it merges what came of them, into the order in which it would have done the
// work itself. Rounds are cut by size, so nothing depends on which goroutine is the quicker.
type team struct {
	node    *node
	members []*member
	// weight is that of the events and messages since the last round, and open counts those not yet merged.
	weight, open int
	// err is the first of a member or of the stage.
	err error
}

const (
	// roundWeight is large enough to repay waking the members.
	roundWeight = 512 << 10
	// maxOpenRounds lets a member get that far ahead of one with a busy key.
	maxOpenRounds = 4
)

// Divide has goroutines share the keys of the pipeline's first actor with state, if it is fit for that.
// The stage must be whole, in memory and yet to have an event. Results then lag behind the input, and
// the keys are out of sight, until [Stage.Rejoin]. Ctx ends a long run of timers.
func (s *Stage) Divide(ctx context.Context, members int) {
	actor := divisible(s.Pipeline)
	if actor == nil {
		return
	}
	if !actor.Grouped {
		members = 1
	}
	s.team = &team{node: &s.nodes[actor.Index]}
	s.team.node.team = s.team
	for range members {
		m := newMember(ctx, s, actor)
		s.team.members = append(s.team.members, m)
		go m.run()
	}
}

// divisible returns an actor whose work has one order in event time, and which has no neighbour to race with:
// only pure actors come before it, and no event gets past it. It may return nil.
func divisible(p *pipeline.Pipeline) *pipeline.Actor {
	at := slices.IndexFunc(p.Actors, func(a *pipeline.Actor) bool { return !isPure(a) && !passesOn(a) })
	if at < 0 || slices.ContainsFunc(p.Actors, (*pipeline.Actor).CallsOut) {
		return nil
	}
	if slices.ContainsFunc(p.Links, func(l *pipeline.Link) bool { return !l.CarriesTime() || l.From.Index < at && l.To.Index > at }) {
		return nil
	}
	if slices.ContainsFunc(p.Actors[at:], func(a *pipeline.Actor) bool { return a.Type.Source }) {
		return nil
	}
	if a := p.Actors[at]; a.Builtin && a.Stateful() && a.Sorts {
		return a
	}
	return nil
}

func (t *team) deal(m *step.Message) {
	// The high bits choose, since a lane's table goes by the low ones.
	to := t.members[(step.HashOf(m.Key)>>32)*uint64(len(t.members))>>32]
	to.dealt = append(to.dealt, *m)
	t.weight += len(m.Event) + int(unsafe.Sizeof(*m))
}

// playRound begins a round, and then merges until no more than some are open.
func (s *Stage) playRound(leaveOpen int) error {
	t := s.team
	for _, m := range t.members {
		m.begin(t.node.time.in, s.Now())
	}
	for t.weight, t.open = 0, t.open+1; t.open > leaveOpen; t.open-- {
		s.mergeRound()
	}
	return t.err
}

// mergeRound takes the outcomes of the oldest open round. After an error it
// drops them, since those of a member that has stopped would be missing among them.
func (s *Stage) mergeRound() {
	t := s.team
	for m := t.next(); m != nil; m = t.next() {
		// A window's result is dated just before the time at which it closes.
		if s.reach(m.outcomes[0].at - 1); t.err == nil {
			s.takeOutcome(&m.outcomes[0])
		}
		m.outcomes = m.outcomes[1:]
	}
	reached := int64(step.Never)
	for _, m := range t.members {
		reached = min(reached, m.finishRound())
	}
	s.reach(reached)
}

// next returns the member with the round's next outcome, or nil.
func (t *team) next() (first *member) {
	for _, m := range t.members {
		if !m.await() {
			t.err = cmp.Or(t.err, m.inHand.err)
		} else if first == nil || m.outcomes[0].before(&first.outcomes[0]) {
			first = m
		}
	}
	return first
}

// reach moves the divided actor's clock, and lets those behind it take what waits.
func (s *Stage) reach(now int64) {
	if t := s.team; now > t.node.time.Now && t.err == nil {
		t.node.time.Now, s.stirred = now, true
		t.err = s.release()
	}
}

func (s *Stage) takeOutcome(o *outcome) {
	n := &s.nodes[o.to]
	if o.letter != nil {
		s.setAside(n, *o.letter)
		return
	}
	n.message = o.message
	s.dispatch(n, &n.message)
}

// Rejoin finishes the rounds, and takes the keys back. It does nothing unless they are divided.
func (s *Stage) Rejoin() error {
	t := s.team
	if t == nil {
		return nil
	}
	s.moveClock(t.node)
	err := s.playRound(0)
	s.team, t.node.team = nil, nil
	for _, m := range t.members {
		close(m.rounds)
		own := &m.stage.nodes[t.node.actor.Index]
		t.node.lane.Absorb(own.lane)
		for waiter := range own.time.waiting.fresh.all {
			s.hold(t.node, waiter)
		}
		s.Workers.Learn(m.stage.Workers)
	}
	return err
}
