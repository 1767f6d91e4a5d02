package lane

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/polyp-run/polyp/internal/engine/codec"
	"github.com/polyp-run/polyp/internal/engine/step"
)

// A handover brings the lanes from one epoch into the next. While it lasts no actor
// runs: sources wait, and lanes store what reaches them. It goes over all lanes six
// times. Each visit is safe to repeat, so any invocation of the timer function can carry on.
type pass uint8

const (
	// fencing raises each lane's epoch, so that old code can commit no more, and
	// finishes its outbox, which neither its old role nor its new one may be allowed to send.
	fencing pass = iota
	// probing sends a probe through each old queue, behind the last old packet, and
	// finds out which of the changed actors hold state.
	probing
	// collecting waits for the probes. Then all that was on its way is in an inbox.
	collecting
	// relocating takes messages, calls and state to the lanes that the new plan gives them.
	relocating
	// waking lets the lanes run again, and has each look at its inbox and its timers.
	waking
	// catchingUp holds shards and objects back until their stage has passed on what waited in it.
	// That went to its key's lane, and a shard's later events would overtake it in their own.
	catchingUp
)

// handover is the progress of one, in the roster.
type handover struct {
	Pass pass `cbor:"1,keyasint,omitempty"`
	// Next is the place of the pass's next lane among the roster's.
	Next int `cbor:"2,keyasint,omitempty"`
	// Since is when its patience began: with the epoch, and again for catchingUp.
	Since int64 `cbor:"3,keyasint"`
	// Old holds the stages of the last plan that ran.
	Old map[string]oldStage `cbor:"4,keyasint,omitempty"`
	// Holding names the changed actors that were found to hold state.
	Holding []string `cbor:"5,keyasint,omitempty"`
	// Damaged says that a lane had to be passed over.
	Damaged bool `cbor:"6,keyasint,omitempty"`
	FromV1  bool `cbor:"7,keyasint,omitempty"`
	// OldEpoch is that of the last plan that ran, and OldClocks are its roster's Clocks.
	OldEpoch  uint64              `cbor:"8,keyasint,omitempty"`
	OldClocks map[string][]string `cbor:"9,keyasint,omitempty"`
	// Order is the id of the order that began it, if it is a resize.
	Order string `cbor:"10,keyasint,omitempty"`

	// HoldingEvents names the actors that cannot read their state, and whose state is more than watermarks.
	HoldingEvents []string `cbor:"40,keyasint,omitempty"`
}

// oldStage has no Handler if its queue needs no probe.
type oldStage struct {
	_       struct{} `cbor:",toarray"`
	Handler string
	Lanes   int
}

func handoverMessage(epoch uint64, delay time.Duration) addressed {
	return onTimerQueue(packet{Wake: &wake{Lane: rosterName}, Epoch: epoch}, delay)
}

var (
	errNotYet     = errors.New("the handover has to wait for it")
	errSuperseded = errors.New("a later epoch has begun")
)

// carryOn takes a handover as far as it can, and leaves a message for the rest.
func (r *Runtime) carryOn(ctx context.Context, epoch uint64, limit timeLimit) error {
	ro, err := r.fetchRoster(ctx)
	if err != nil || ro.Epoch != epoch || ro.Handover == nil {
		return err
	}
	if ro.Plan != r.plan {
		return ErrPaused
	}
	r = r.under(ro)
	for ids := ro.lanes(); ro.Handover != nil; {
		if err = r.attend(ctx, ro, limit); err != nil {
			break
		}
		h, from := ro.Handover, ro.Handover.Next
		for err == nil && h.Next < len(ids) {
			if err = r.handOver(ctx, ro, ids[h.Next], limit); err == nil {
				h.Next++
			}
		}
		if err == nil && h.Pass == collecting {
			err = r.findFloors(ctx, ro)
		}
		if err == nil && h.Pass == catchingUp {
			err = r.afterHandover(ctx, ro)
		}
		if err == nil {
			ro.endPass(r.now())
		} else if h.Next == from {
			break
		}
		if writeErr := r.writeRoster(ctx, ro); err != nil || writeErr != nil {
			err = errors.Join(err, writeErr)
			break
		}
	}
	switch {
	case errors.Is(err, errSuperseded), errors.Is(err, errResting):
		return nil
	case errors.Is(err, errNotYet):
		// It asks less often the longer it has waited.
		waited := time.Duration(r.now()-ro.Handover.Since) * time.Millisecond
		return r.sendAll(ctx, handoverMessage(epoch, min(max(waited/10, time.Second), time.Minute).Truncate(time.Second)))
	case errors.Is(err, ErrOutOfTime):
		return r.sendAll(ctx, handoverMessage(epoch, 0))
	}
	return err
}

// handOver does one lane's part of the pass in hand.
func (r *Runtime) handOver(ctx context.Context, ro *roster, id ID, limit timeLimit) error {
	if err := limit.check(); err != nil {
		return err
	}
	h := ro.Handover
	if h.Pass == catchingUp {
		return r.awaitCatchingUp(ctx, h, id)
	}
	v := r.newVisit(ctx, id, limit, 0)
	v.purpose, v.epoch = moving, ro
	err := v.withSession(func(s *session) error {
		switch {
		case s.head.Epoch > ro.Epoch:
			return errSuperseded
		case !s.exists() && id.Number >= h.Old[id.Stage].Lanes:
			return nil // no old function knows of it
		case !s.head.Paused:
			return nil // another invocation has ended the handover, and the lane runs
		}
		return []func() error{fencing: s.fence, probing: s.probe, collecting: s.awaitProbe, relocating: s.relocate, waking: s.wake}[h.Pass]()
	})
	if v.report.DeadLetters > 0 || isStuck(err) {
		v.report.Err = inLane(id, err)
		r.observe(v.report)
	}
	if isStuck(err) {
		ro.NoV1Spellings = ro.NoV1Spellings && !h.FromV1
		if h.Damaged = true; h.Pass == relocating {
			ro.noteMarks(id, r.now()) // it may have any
		}
		return nil
	}
	return inLane(id, err)
}

func (ro *roster) endPass(now int64) {
	h := ro.Handover
	switch {
	case h.Pass == probing && !h.Damaged:
		ro.settleEmptyActors(func(name string, e *actorEntry) bool {
			return (!e.readable() || !e.inPlace()) && !slices.Contains(h.Holding, name)
		})
	case h.Pass == relocating && !h.Damaged:
		ro.settleEmptyActors(func(_ string, e *actorEntry) bool { return e.movable() })
		ro.endEdits()
	case h.Pass == waking:
		h.Since = now
	case h.Pass == catchingUp:
		ro.Handover = nil
	}
	h.Pass, h.Next = h.Pass+1, 0
}

func (s *session) fence() error {
	if err := s.upgradeLane(); err != nil {
		return err
	}
	// The fence must stand before the outbox is read, or old code could add another.
	if err := s.save(); err != nil {
		return err
	}
	if err := s.finishOutbox(); err != nil {
		return err
	}
	s.tally()
	return s.pieces.deleteReleased()
}

func (s *session) probe() error {
	h := s.roster.Handover
	for _, name := range slices.Sorted(maps.Keys(s.roster.Actors)) {
		if e := s.roster.Actors[name]; e.readable() && e.inPlace() || slices.Contains(h.Holding, name) {
			continue
		}
		if holds, err := s.roster.holds(s.Volume, s.id, name, step.HoldsKeys); err != nil {
			return err
		} else if holds {
			h.Holding = append(h.Holding, name)
		}
	}
	if err := s.findV1Spellings(); err != nil {
		return err
	}
	if err := s.findEvents(); err != nil || !s.needsProbe() {
		return err
	}
	id := fmt.Sprintf("probe.%s.%d", s.id, s.roster.Epoch)
	return s.sendAll(s.ctx, addressed{
		Address{LaneQueue, h.Old[s.id.Stage].Handler},
		Outgoing{ID: id, Group: s.id.String(), Body: packetText(codec.Seal(packet{Probe: true, Epoch: s.roster.Epoch}))},
	})
}

func (s *session) needsProbe() bool {
	h := s.roster.Handover
	old := h.Old[s.id.Stage]
	return old.Handler != "" && s.id.Number < old.Lanes && s.head.Probed < s.roster.Epoch && s.isPatient(h)
}

func (r *Runtime) isPatient(h *handover) bool {
	return r.now()-h.Since < r.Tuning.Patience.Milliseconds()
}

// oldQueueOf returns the queue through which a fence has to send a shard's packet, if it has to. After
// resharding, earlier events of the same keys may be there, from another lane and so in another sequence.
func (s *session) oldQueueOf(to ID) (queue Address, found bool) {
	h, own := s.roster.Handover, s.Pipeline.Stage(s.id.Stage)
	if s.mode != moving || h.Pass != fencing || own == nil || !own.ByPosition {
		return queue, false
	}
	old := h.Old[to.Stage]
	return Address{LaneQueue, old.Handler}, old.Handler != "" && to.Number < old.Lanes && s.isPatient(h)
}

func (s *session) awaitProbe() error {
	if s.needsProbe() {
		return errNotYet
	}
	return nil
}

func (s *session) wake() error { return s.sendAll(s.ctx, s.wakeAfter(s.id, 0)) }

func (r *Runtime) awaitCatchingUp(ctx context.Context, h *handover, id ID) error {
	if own := r.stageOf(id); own == nil || !own.ByPosition || !r.isPatient(h) {
		return nil
	}
	switch lane, err := r.readHead(ctx, id); {
	case err != nil && !isStuck(err):
		return err
	case lane.Waiting > 0 || lane.Deferred > 0 || lane.Outbox != nil:
		return errNotYet
	}
	return nil
}
