package lane

import (
	"cmp"
	"encoding/binary"
	"math"
	"time"

	"github.com/polyp-run/polyp/internal/engine/codec"
	"github.com/polyp-run/polyp/internal/engine/stage"
)

// A lane that may not run its actors puts what it is sent in its inbox, and
// acknowledges it. Left in the queue, it would hold up the other lanes, since SQS
// looks for free message groups only among a queue's first 120,000 messages.

// take handles a packet. If that fails, it returns the part to take next time.
func (s *session) take(p *packet) (rest *packet, err error) {
	switch {
	case p.From != nil:
		return p, s.takeInSequence(p)
	case p.Command != nil:
		s.poke()
		return p, s.obey(p.Command)
	case p.stretch != nil:
		return p, s.takeStretch(p.stretch)
	case p.Tick != nil:
		return p, s.takeTick(p.Tick, p.Epoch)
	}
	for i, parcel := range p.Parcels {
		if err := s.accept(parcel, p.Epoch, func() {}); err != nil {
			return &packet{Epoch: p.Epoch, Parcels: p.Parcels[i:], Sightings: p.Sightings}, err
		}
	}
	s.sight(p.Sightings)
	return nil, nil
}

// accept takes a parcel that was addressed under an epoch, and calls taken so that
// the same commit records it.
func (s *session) accept(p parcel, epoch uint64, taken func()) error {
	if p.laneMark != nil {
		key, record := p.laneMark.key(), taken
		if seen, err := s.Get(key); seen != nil || err != nil {
			s.uncommitted.Repeats++
			return err
		}
		taken = func() { s.Put(key, nil); record() }
	}
	if s.mode != running || p.Call != nil {
		s.keep(p, epoch)
		taken()
		return nil
	}
	if err := s.apply(p, epoch, taken); err != nil {
		return err
	}
	return s.stage.Advance(s.stage.Now())
}

// apply gives a parcel to the stage.
func (s *session) apply(p parcel, epoch uint64, taken func()) error {
	if s.mode == running && (s.stage.AwaitsReply() || s.isolating() && s.stage.Progress().Calls() > 0) {
		return errCallsFirst
	}
	if s.poke(); p.Mark != nil {
		return s.applyFromSource(p, epoch, taken)
	}
	return s.applyOnce(p, taken)
}

func (s *session) applyOnce(p parcel, taken func()) error {
	if p.Letter != nil {
		return s.stage.SetAside(*p.Letter, taken)
	}
	s.sightUnstamped(p)
	return s.stage.Take(stage.Delivery{Actor: p.Actor, Message: p.Message}, func() {
		s.uncommitted.Events++
		taken()
	})
}

// keep stores a parcel. A call that has moved here goes straight to its place.
func (s *session) keep(p parcel, epoch uint64) {
	s.changed = true
	switch {
	case p.Call != nil:
		s.stage.AddCall(p.Call)
	default:
		s.Put(inboxPrefix+inboxOrder(epoch, p.Rank, p.Place, s.head.Stored), codec.Encode(&p))
		s.head.Stored++
		s.head.Waiting++
		s.stage.Spend(p.weight())
	}
}

// inboxOrder puts a parcel that was not moved behind all that were.
func inboxOrder(epoch uint64, rank uint16, place string, number uint64) string {
	if rank == 0 {
		rank = math.MaxUint16
	}
	return codec.Numbered(string(binary.BigEndian.AppendUint16([]byte(codec.Numbered("", epoch)), rank))+place, number)
}

// emptyInbox applies all committed parcels. An input function that froze in an earlier epoch may have sent
// events after the handover. Those are newer than all that the handover moved, though their keys come first.
func (s *session) emptyInbox() error {
	current := s.inboxOfEpoch()
	unmoved := inboxPrefix + inboxOrder(s.roster.Epoch, 0, "", 0)
	for _, part := range []struct {
		from, end string
		wanted    func(*parcel) bool
	}{
		{inboxPrefix, current, func(p *parcel) bool { return p.Mark == nil }},
		{current, unmoved, everyParcel},
		{inboxPrefix, current, func(p *parcel) bool { return p.Mark != nil }},
		{unmoved, codec.After(inboxPrefix), everyParcel},
	} {
		if err := s.drainInbox(part.from, part.end, part.wanted); err != nil {
			return err
		}
	}
	return nil
}

// inboxOfEpoch is the key at which the parcels of earlier epochs end.
func (s *session) inboxOfEpoch() string { return codec.Numbered(inboxPrefix, s.roster.Epoch) }

func everyParcel(*parcel) bool { return true }

// drainInbox applies the wanted ones of the committed parcels whose keys are in [from, end).
func (s *session) drainInbox(from, end string, wanted func(*parcel) bool) error {
	type waiting struct {
		parcel
		key string
	}
	for s.head.Waiting > 0 {
		var next []waiting
		weight := 0
		err := codec.Each(s.Volume, from, end, func(key string, p parcel) bool {
			if next = append(next, waiting{p, key}); p.check() == nil {
				weight += p.weight()
			}
			return weight < s.Tuning.StepBytes
		})
		if err != nil || len(next) == 0 {
			return err
		}
		for _, w := range next {
			if w.check() != nil || w.Message == nil && w.Letter == nil || len(w.key) != len(inboxPrefix+inboxOrder(0, 0, w.Place, 0)) {
				return &codec.DamagedEntry{Key: w.key, Cause: errCorrupt}
			}
			if from = w.key + "\x00"; !wanted(&w.parcel) {
				continue
			}
			epoch := codec.NumberOf(w.key[:len(inboxPrefix)+8])
			s.waited = cmp.Or(w.Place, w.key[len(inboxPrefix):])
			err := s.apply(w.parcel, epoch, func() {
				s.Remove(w.key)
				s.head.Waiting--
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// How long a lane that only stores puts off a command, or its next look at the roster.
const (
	whileDeploying = 2 * time.Second
	whileStopped   = time.Minute
)

// store is the work of a session that may not run the lane's actors.
func (v *visit) store(s *session) error {
	if v.direct {
		// While nothing can be sent, an input's batch would be stored again at each try.
		if err := v.sendAll(v.ctx, v.wakeAfter(v.id, whileDeploying)); err != nil {
			return err
		}
	}
	var commands []*command
	for _, p := range v.packets {
		switch {
		case p.Wake != nil:
			s.changed, s.head.Paused = s.changed || !s.head.Paused, true
		case p.Probe:
			s.changed, s.head.Probed = true, max(s.head.Probed, p.Epoch)
		case p.Command != nil:
			commands = append(commands, p.Command)
		default:
			if _, err := s.take(p); err != nil {
				return err
			}
		}
	}
	if v.redelivered && s.changed {
		s.needSweep()
	}
	if err := s.confirm(); err != nil {
		return err
	}
	// A handover or a reset that ends after this read wakes the lane itself.
	roster, err := v.readRoster(v.ctx)
	if err != nil {
		return err
	}
	var later []addressed
	delay, inForce := whileDeploying, roster.Plan == v.plan
	if own := v.under(roster).stageOf(v.id); inForce && own != nil {
		v.report.Stopped = roster.whyStopped(own)
	}
	switch {
	case v.report.Stopped != "":
		delay = whileStopped
	case roster.running() && inForce:
		later = append(later, v.wakeAfter(v.id, 0))
	case roster.running():
		later = append(later, v.wakeAfter(v.id, delay))
	}
	for _, c := range commands {
		message, err := v.commandMessage(v.ctx, Address{Kind: TimerQueue}, v.id, c)
		if err != nil {
			return err
		}
		message.message.Delay = delay
		later = append(later, message)
	}
	if err := v.sendAll(v.ctx, later...); err != nil {
		return err
	}
	v.callsEnded.Store(true)
	v.answers, v.packets, v.done = nil, nil, v.opened
	return nil
}
