package lane

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/polyp-run/polyp/internal/engine/pipeline"
)

// With lanes: auto the roster holds the number of lanes, and each function plans the pipeline for
// that number. A resize is a new epoch of the same code, so the handover keeps it as safe as a deploy.
//
// The timer function reviews the lanes when one asks for more, and each minute while there are
// several. With one lane that keeps up, nothing runs.

// sizingName cannot be a lane's name, which ends in a slash and a number.
const sizingName = "#lanes"

const (
	reviewEvery = time.Minute
	// crowdedID is that of a request from a writer that could not commit.
	crowdedID = "crowded"
)

// ErrResizing is an ErrPaused that is worth waiting for: this very code goes on when the handover ends.
var ErrResizing error = resizing{}

type resizing struct{}

func (resizing) Error() string {
	return "the stack is moving keys between lanes, and goes on when that is done"
}
func (resizing) Unwrap() error { return ErrPaused }

// whyPaused is the error for work that the roster does not allow.
func (r *Runtime) whyPaused(ro *roster) error {
	if ro.resizes() && ro.Plan == r.plan && !ro.Paused {
		return ErrResizing
	}
	return ErrPaused
}

// resizes reports whether the stack changes its lanes by itself.
func (ro *roster) resizes() bool {
	return ro.Sizing != nil || ro.Handover != nil && ro.Handover.Order != ""
}

// Moving reports whether keys have further steps to take to another number of lanes.
func (r *Runtime) Moving(ctx context.Context) (bool, error) {
	ro, err := r.readRoster(ctx)
	return err == nil && len(ro.Spans) > 0, err
}

// Sizing says how many lanes a stack has chosen. It is zero if the file fixes their number.
type Sizing struct {
	Auto  bool
	Lanes int
	// Since is when the number last changed, and Resizing says that keys are still on their way.
	Since    int64
	Resizing bool
}

// Sizing reads the roster.
func (r *Runtime) Sizing(ctx context.Context) (Sizing, error) {
	ro, err := r.readRoster(ctx)
	if err != nil || ro.Sizing == nil {
		return Sizing{}, err
	}
	return Sizing{Auto: true, Lanes: ro.Sizing.Lanes, Since: ro.Sizing.Since, Resizing: ro.Handover != nil && ro.Handover.Order != ""}, nil
}

// InForce returns the runtime whose Pipeline is planned for the lanes that the stack now has.
// It shares this one's caches, so the two are not for concurrent use.
func (r *Runtime) InForce(ctx context.Context) (*Runtime, error) {
	ro, err := r.readRoster(ctx)
	if err != nil {
		return nil, err
	}
	return r.under(ro), nil
}

// under returns the runtime for a roster's lanes. The roster may be nil.
func (r *Runtime) under(ro *roster) *Runtime {
	if r.hasLanesOf(ro) {
		return r
	}
	planned := func(p *pipeline.Pipeline) *Runtime {
		other := &Runtime{Config: r.Config, warm: r.warm, plan: r.plan, spans: ro.Spans, sinks: r.sinks}
		other.Pipeline = p
		return other
	}
	lanes := r.goalUnder(ro)
	if len(ro.Spans) > 0 {
		if r.moving == nil || !r.moving.hasLanesOf(ro) {
			r.moving = planned(r.file.WithSpans(ro.Spans.width(lanes), ro.Spans))
		}
		return r.moving
	}
	if r.byLanes[lanes] == nil {
		r.byLanes[lanes] = planned(r.file.WithLanes(lanes))
	}
	return r.byLanes[lanes]
}

// goalUnder returns the number of lanes that the stack has, or is on its way to.
func (r *Runtime) goalUnder(ro *roster) int {
	if r.file.Auto && ro.Sizing != nil {
		return ro.Sizing.Lanes
	}
	return r.file.Lanes
}

func (r *Runtime) hasLanesOf(ro *roster) bool {
	return ro == nil || r.Pipeline.Lanes == ro.Spans.width(r.goalUnder(ro)) && r.spans.equal(ro.Spans)
}

// placed returns an actor as this runtime's plan has it.
func (r *Runtime) placed(actor *pipeline.Actor) *pipeline.Actor {
	return r.Pipeline.Actors[actor.Index]
}

// sizingAfterDeploy keeps the lanes that a stack has, so that a deploy under load does not begin with one.
func (r *Runtime) sizingAfterDeploy(ro *roster) *sizing {
	switch {
	case !r.Pipeline.Auto:
		return nil
	case ro.Sizing != nil: // what the old pipeline could take says nothing of the new
		return &sizing{Lanes: ro.Sizing.Lanes, Since: ro.Sizing.Since}
	}
	z := &sizing{Lanes: 1, Since: r.now()}
	for _, e := range ro.Stages {
		z.Lanes = max(z.Lanes, min(e.Lanes, r.Tuning.MostLanes))
	}
	return z
}

// Resize orders a number of lanes, from which the stack goes on choosing for itself. The order
// lapses if a handover is under way, or another begins first.
func (r *Runtime) Resize(ctx context.Context, lanes int) error {
	ro, err := r.readRoster(ctx)
	switch {
	case err != nil:
		return err
	case ro.Sizing == nil:
		return errors.New("the stack's pipeline fixes its number of lanes")
	case lanes < 1 || lanes > pipeline.MaxAutoLanes:
		return fmt.Errorf("lanes: auto allows from 1 to %d lanes, not %d", pipeline.MaxAutoLanes, lanes)
	case lanes == ro.Sizing.Lanes:
		return nil
	}
	return r.order(ctx, ro, new(ro.Sizing.with(lanes, r.now())), r.Tuning.MoveBytes)
}

// order asks for a step that moves so many bytes. Next is nil if the file fixes the number of lanes.
// The order goes through the timer queue, which brings it again until its handover has been started.
func (r *Runtime) order(ctx context.Context, ro *roster, next *sizing, room int) error {
	spans, err := r.nextSpans(ro, r.goalUnder(&roster{Sizing: next}), r.newScale(ctx, room))
	if err != nil {
		return err
	}
	w := &wake{Lane: sizingName, ID: fmt.Sprintf("%016x", unique(r.Random))}
	return r.sendAll(ctx, onTimerQueue(packet{Wake: w, Epoch: ro.Epoch, Sizing: next, Step: &moveStep{spans}}, 0))
}

// size serves a message for sizingName: an order, a request, a periodic review, or the time for a step.
func (r *Runtime) size(ctx context.Context, p *packet) error {
	ro, err := r.fetchRoster(ctx)
	switch {
	case err != nil || !ro.resizes() && len(ro.Spans) == 0:
		return err
	case ro.Plan != r.plan:
		return ErrPaused
	case p.Sizing != nil || p.Step != nil:
		return r.beginResize(ctx, p)
	case ro.Handover == nil && len(ro.Spans) > 0:
		return r.under(ro).stepOn(ctx, ro, p)
	case p.Wake.ID == stepID:
		if p.Epoch == ro.Epoch && ro.Handover != nil { // that handover has sent this, and may send no other
			return r.sendAll(ctx, r.stepAfter(ro.Epoch, reviewEvery))
		}
	case ro.Sizing == nil:
	case ro.Handover == nil:
		return r.under(ro).review(ctx, ro, p)
	case p.Wake.Due != 0 && ro.Handover.Pass == catchingUp: // that handover may have sent this, and will send no other
		return r.sendAll(ctx, r.reviewAt(max(r.now(), p.Wake.Due)+reviewEvery.Milliseconds()))
	}
	return nil
}

func (r *Runtime) reviewAt(due int64) addressed {
	return r.delayed(packet{Wake: &wake{Lane: sizingName, Due: due}}, due)
}

func (r *Runtime) beginResize(ctx context.Context, order *packet) error {
	if order.Step != nil && order.Step.Spans.check() != nil {
		return errCorrupt
	}
	ro, err := r.updateRoster(ctx, func(ro *roster) bool {
		if ro.Epoch != order.Epoch || ro.Handover != nil || (ro.Sizing == nil) != (order.Sizing == nil) {
			return false
		}
		ro.Sizing, ro.Spans = order.Sizing, cmp.Or(order.Step, &moveStep{}).Spans
		r.beginEpoch(ro, Publication{})
		ro.Handover.Order = order.Wake.ID
		return true
	})
	// Of several orders, only the one that began the handover starts it, or they would race through it.
	if err != nil || ro.Handover == nil || ro.Handover.Order != order.Wake.ID {
		return err
	}
	if err := r.sendAll(ctx, handoverMessage(ro.Epoch, HandoverDelay)); err != nil || ro.Sizing == nil {
		return err
	}
	_ = r.Inputs.Scale(ctx, ro.Sizing.Lanes) // this only gains time: the next review does it again, and reports a failure
	return nil
}

// afterHandover sends what has to follow one in a stack that changes its lanes by itself.
func (r *Runtime) afterHandover(ctx context.Context, ro *roster) error {
	// A deploy's command to start an actor may have gone to a lane that the actor has left since.
	if ro.Handover.Order != "" {
		if err := r.startActors(ctx); err != nil {
			return err
		}
	}
	switch {
	case len(ro.Spans) > 0:
		return r.sendAll(ctx, r.stepAfter(ro.Epoch, r.Tuning.MoveEvery))
	case ro.Sizing != nil:
		return r.sendAll(ctx, r.reviewAt(r.now()+reviewEvery.Milliseconds()))
	}
	return nil
}

// startActors begins those that act before their first event, unless they have begun.
func (r *Runtime) startActors(ctx context.Context) error {
	var messages []addressed
	for _, host := range r.Pipeline.Hosts() {
		if !host.NeedsStart() {
			continue
		}
		id, start := Of(host.Stage, ""), &command{Command: Command{Kind: Start, Actor: host.Name}, Mark: mark{Sent: r.now(), Hash: unique(r.Random)}}
		message, err := r.commandMessage(ctx, r.queueOf(id), id, start)
		if err != nil {
			return err
		}
		messages = append(messages, message)
	}
	return r.sendAll(ctx, messages...)
}

// review reads the lanes' heads, and orders a resize if they call for one. It may change ro.
func (r *Runtime) review(ctx context.Context, ro *roster, p *packet) error {
	due, now, z := p.Wake.Due, r.now(), *ro.Sizing
	if due != 0 && due < z.Review {
		return nil
	}
	readings, sound, err := r.readLoads(ctx, ro)
	if err != nil {
		return err
	}
	next := z.afterShortfalls(r.Pipeline, readings, r.Tuning, now)
	switch {
	case next.Lanes != z.Lanes:
	case p.Wake.ID == crowdedID && p.Epoch == ro.Epoch:
		next = z.split(headroom*crowdedShortfall, r.Tuning, now)
	case due != 0:
		next = z.afterReview(r.Pipeline, readings, r.Tuning, now)
	}
	if next.Lanes != z.Lanes {
		if sound {
			err = r.orderIfWorth(ctx, ro, next, readings)
		}
		if next = z; err != nil {
			return err
		}
	}
	if due == 0 {
		return r.releaseMarks(ctx, ro)
	}
	// The next review is sent before it is recorded. One too many is dropped above, and one too few would end them.
	if next.Review = max(now, due) + reviewEvery.Milliseconds(); z.Lanes > 1 {
		if err := r.sendAll(ctx, r.reviewAt(next.Review)); err != nil {
			return err
		}
		ro.Sizing = &next
		if err := r.writeRoster(ctx, ro); err != nil && !errors.Is(err, ErrConflict) {
			return err
		}
	}
	return r.Inputs.Scale(ctx, z.Lanes)
}

// readLoads also reports whether the lanes are sound. A handover would keep every lane
// waiting for one that is looking for poison, or for an operator.
func (r *Runtime) readLoads(ctx context.Context, ro *roster) (readings []reading, sound bool, err error) {
	now, sound := r.now(), true
	for _, s := range r.Pipeline.Stages {
		for _, id := range IDs(s) {
			h, err := r.readHead(ctx, id)
			if err != nil && !isStuck(err) {
				return nil, false, err
			}
			sound = sound && err == nil && ro.whyStopped(s) == "" && (h.Strikes == nil || len(h.Strikes.Units) == 0)
			one := reading{Load: h.load(now), id: id}
			if one.backlog = one.Lag > 0 || h.Waiting > 0; h.Shortfall != nil && now-h.Shortfall.At < fadeOver.Milliseconds() {
				one.shortfall = h.Shortfall
			}
			readings = append(readings, one)
		}
	}
	return readings, sound, nil
}

// isOpen reports whether every lane can be read, and has no gap, whose parked packets later ones would overtake in a handover.
func (r *Runtime) isOpen(ctx context.Context, ro *roster) (bool, error) {
	for _, id := range ro.lanes() {
		parked := false
		err := r.inspect(ctx, id, func(v *Volume) (err error) {
			parked, err = v.hasParked()
			return err
		})
		switch {
		case parked || isStuck(err):
			return false, nil
		case err != nil && !errors.Is(err, errTooBusy):
			return false, err
		}
	}
	return true, nil
}

// orderIfWorth orders no resize with a long pause, unless events wait that long anyway. Only the
// actors that change their stage can cause one, and those do so only between one lane and several.
func (r *Runtime) orderIfWorth(ctx context.Context, ro *roster, next sizing, readings []reading) error {
	if open, err := r.isOpen(ctx, ro); !open {
		return err
	}
	room := roomFor(readings, r.Tuning)
	fits, err := r.newScale(ctx, max(room, recutBytes)).weighRecut(ro, r.file.WithLanes(next.Lanes))
	if !fits && next.Lanes == 1 && ro.Sizing.Lanes > 2 && ro.mayStep() {
		fits, next.Lanes = true, 2
	}
	if fits && err == nil {
		err = r.order(ctx, ro, &next, room)
	}
	if isStuck(err) {
		return nil
	}
	return err
}

// releaseMarks wakes the lanes that a merge has left with marks which have since expired. They then tidy themselves.
func (r *Runtime) releaseMarks(ctx context.Context, ro *roster) error {
	var wakes []addressed
	for _, id := range r.withExpiredMarks(ro) {
		wakes = append(wakes, r.wakeAfter(id, 0))
		delete(ro.Stages[id.Stage].Marked, id.Number)
	}
	if len(wakes) == 0 {
		return nil
	}
	if err := r.sendAll(ctx, wakes...); err != nil {
		return err
	}
	return r.writeRoster(ctx, ro)
}

func (r *Runtime) withExpiredMarks(ro *roster) (ids []ID) {
	for _, home := range ro.homes {
		if ro.Sizing != nil && r.stageOf(home.id) == nil && home.until < r.now()-r.Tuning.Remember.Milliseconds() {
			ids = append(ids, home.id)
		}
	}
	return ids
}
