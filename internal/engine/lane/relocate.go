package lane

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/stage"
	"github.com/polyp-run/polyp/internal/engine/step"
)

// A message or a call leaves in the outbox of the commit that removes it, as numbered
// packets, so it arrives once however often a handover is interrupted. For keys, see movekeys.go.

// relocate empties a lane of all that belongs elsewhere under the new plan. No actor
// is in the session's stage, so that forwards every message.
func (s *session) relocate() error {
	for _, next := range []func() error{
		s.finishOutbox,
		s.relocateCalls,
		s.stage.Resume,
		s.requeue,
		func() error { return s.drainInbox(inboxPrefix, s.inboxOfEpoch(), everyParcel) },
		s.applyEdits,
		s.relocateState,
		func() error { return s.rollFiles(step.Never) }, // the lane's new function may have no right to
		s.confirm,
	} {
		if err := next(); err != nil {
			return err
		}
	}
	return s.recordMarks()
}

// requeue has the head say that no message is left, even if the last one filled a commit. An export goes by that.
func (s *session) requeue() error {
	err := s.stage.Requeue()
	s.changed = s.changed || s.head.Stale
	return err
}

// rankOf puts the messages for actors further downstream first. Those have come
// further, so on any one path they are the older. The actor may be nil.
func rankOf(actor *pipeline.Actor) uint16 {
	if actor == nil {
		return pipeline.MaxActors + 1
	}
	return uint16(pipeline.MaxActors - actor.Index)
}

// placeInHand keeps a message's order if the next deployment cuts its move short, and finds
// it in another lane than those behind it. A deferred message, which relocate takes before
// the inbox, is newer than any that its sender has sent on.
func (s *session) placeInHand() string {
	if s.waited != "" {
		return s.waited
	}
	return inboxOrder(s.roster.Epoch-1, 0, "", math.MaxUint64-s.stage.Progress().Deferred)
}

func (s *session) relocateCalls() error {
	for from := uint64(0); ; {
		calls, err := s.storedCalls(from, s.calls.Room())
		if len(calls) == 0 || err != nil {
			return err
		}
		for _, call := range calls {
			from = call.Number + 1
			actor := s.Pipeline.Actor(call.Actor)
			if actor == nil || !actor.CallsOut() {
				err = s.stage.Reply(stage.Answer{Call: call}) // which sets it aside
			} else if to, _ := s.place(actor, &call.Message, uint64(s.id.Number)); to != s.id {
				err = s.stage.Do(func() {
					s.stage.RemoveCall(call)
					s.ship(to, parcel{Actor: call.Actor, Call: call})
				})
			}
			if err != nil {
				return err
			}
		}
	}
}

func (s *session) relocateState() error {
	for _, name := range slices.Sorted(maps.Keys(s.roster.Actors)) {
		if !s.roster.Actors[name].movable() {
			continue
		}
		actor, keys := s.Pipeline.Actor(name), *cmp.Or(s.roster.Actors[name].Astray, &step.AllKeys)
		for _, stored := range s.roster.namesOf(name) { // under a former name, every key leaves
			leaves := func(key string) bool { return stored != name || Of(actor.Stage, key) != s.id }
			if err := s.moveKeys(stage.PartOf(s.Volume, s.id.Stage, stored), actor, keys, leaves); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *session) ship(to ID, p parcel) {
	s.send(to, p)
	s.stage.Spend(p.weight())
	s.changed = true
}

// handTo stores a packet in a lane, as if it had come through a queue.
func (s *session) handTo(to ID, sealed []byte) error {
	p, err := unsealPacket(sealed, to)
	if err != nil || p.From == nil {
		return stuck(errors.Join(errors.New("its outbox holds a packet that cannot be read"), err))
	}
	if to == s.id {
		return s.takeInSequence(p)
	}
	return s.storeIn(to, func(other *session) error {
		other.packets = []*packet{p}
		return other.store(other)
	})
}
