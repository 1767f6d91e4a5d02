package lane

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/step"
)

// No actor runs while keys move, and a partition takes a megabyte a second. So a large state goes to
// another number of lanes in steps, and the stack runs in between. Each step is an ordinary epoch, whose
// spans give the next range of keys, in their stored order, the new number. Its handover reads only that
// range. Until the last step the stages have the greater of the two numbers.

// spans are by stage. Each stage that has state and several lanes has them, or none does.
type spans map[string]pipeline.Spans

// moveStep is what an order asks of the spans.
type moveStep struct {
	Spans spans `cbor:"1,keyasint,omitempty"`
}

// stepID is that of the wake-up for a move's next step.
const stepID = "step"

func (all spans) equal(other spans) bool { return maps.EqualFunc(all, other, slices.Equal) }

// width returns how many lanes the plan has on the way to a number.
func (all spans) width(lanes int) int {
	for _, own := range all {
		for _, span := range own {
			lanes = max(lanes, span.Lanes, 2)
		}
	}
	return lanes
}

// reach reports whether the stages that a plan keeps have all their keys in its number of lanes.
func (all spans) reach(goal *pipeline.Pipeline) bool {
	for name, own := range all {
		if goal.Stage(name) != nil && (len(own) > 1 || own[0].Lanes != goal.Lanes) {
			return false
		}
	}
	return true
}

func (all spans) check() error {
	for name, own := range all {
		if !areSound(own) {
			return fmt.Errorf("it spreads the keys of %q in an impossible way", name)
		}
	}
	return nil
}

func areSound(own pipeline.Spans) bool {
	for i, span := range own {
		if span.Lanes < 1 || span.Lanes > pipeline.MaxLanes || i > 0 && span.From <= own[i-1].From {
			return false
		}
	}
	return len(own) > 0 && own[0].From == ""
}

func spansOrAll(own pipeline.Spans, lanes int) pipeline.Spans {
	if len(own) == 0 {
		return pipeline.Spans{{Lanes: lanes}}
	}
	return own
}

// rangeBetween returns one range with all the keys that two shapes of a stage may give different lanes.
func rangeBetween(a, b shape) (keys step.KeyRange) {
	before, after := spansOrAll(a.Spans, a.Lanes), spansOrAll(b.Spans, b.Lanes)
	bounds := []string{step.AllKeys.To}
	for _, span := range slices.Concat(before, after) {
		bounds = append(bounds, span.From)
	}
	slices.Sort(bounds)
	bounds = slices.Compact(bounds)
	for i, from := range bounds[:len(bounds)-1] {
		if before.LanesAt(from) == after.LanesAt(from) {
			continue
		}
		if keys.To == "" {
			keys.From = from
		}
		keys.To = bounds[i+1]
	}
	return keys
}

// mayStep is false if a key may be stored under a spelling of version 1, such as 7.0. That must
// stay in the lane of the key 7, and a span could end between the two.
func (ro *roster) mayStep() bool { return ro.NoV1Spellings || ro.V1 == nil && ro.Imported == 0 }

// spansInPlace returns those under which no key would leave a stage's lane, on the way to a plan.
func (r *Runtime) spansInPlace(ro *roster, goal *pipeline.Pipeline) (spans, *pipeline.Pipeline) {
	all, wide := spans{}, r.file.WithSpans(2, nil)
	for _, s := range wide.Stages {
		switch {
		case s.Lanes == 1 || !slices.ContainsFunc(s.Actors, (*pipeline.Actor).Stateful):
		case len(ro.staying(s)) > 0:
			all[s.Name] = slices.Clone(spansOrAll(ro.Spans[s.Name], max(ro.Stages[s.Name].Lanes, 1)))
		default:
			all[s.Name] = spansOrAll(nil, goal.Lanes)
		}
	}
	return all, wide
}

// staying lists the actors of a stage that have their state under its name already.
func (ro *roster) staying(s *pipeline.Stage) []*pipeline.Actor {
	return slices.DeleteFunc(slices.Clone(s.Actors), func(actor *pipeline.Actor) bool {
		return !actor.Stateful() || ro.Actors[actor.Name] == nil || ro.Actors[actor.Name].Wanted.Stage != s.Name || ro.Stages[s.Name] == nil
	})
}

// nextSpans returns those of a step towards a number of lanes, or none if the step can get there.
func (r *Runtime) nextSpans(ro *roster, lanes int, sc *scale) (spans, error) {
	goal := r.file.WithLanes(lanes)
	all, wide := r.spansInPlace(ro, goal)
	if all.reach(goal) || !ro.mayStep() {
		return nil, nil
	}
	// Stages are cut apart by the first step, and joined by the last.
	if _, err := sc.weighRecut(ro, wide); err != nil {
		return nil, err
	}
	for _, s := range wide.Stages {
		if all[s.Name] != nil && goal.Stage(s.Name) != nil {
			var err error
			if all[s.Name], err = sc.advance(s.Name, ro.staying(s), all[s.Name], lanes); err != nil {
				return nil, err
			}
		}
	}
	fits, err := all.reach(goal), error(nil)
	if fits && lanes == 1 {
		fits, err = sc.weighRecut(ro, goal)
	}
	if fits || err != nil {
		return nil, err
	}
	return all, nil
}

// spansAfterDeploy leaves the keys where they are unless one step can move them all. Actors
// pause while a deploy weighs, so finding the end of a step is left to the timer function.
func (r *Runtime) spansAfterDeploy(ctx context.Context, ro *roster) spans {
	if ro.Epoch == 0 || ro.Adopting != nil || ro.Handover != nil && ro.Handover.FromV1 {
		return nil
	}
	sc, lanes := r.newScale(ctx, r.Tuning.MoveBytes), r.goalUnder(ro)
	sc.allOrNothing = true
	if next, err := r.nextSpans(ro, lanes, sc); next == nil && (err == nil || isStuck(err)) {
		return nil
	}
	all, _ := r.spansInPlace(ro, r.file.WithLanes(lanes))
	return all
}

func (r *Runtime) stepAfter(epoch uint64, delay time.Duration) addressed {
	due := r.now() + delay.Milliseconds()
	return r.delayed(packet{Wake: &wake{Lane: sizingName, ID: stepID, Due: due}, Epoch: epoch}, due)
}

// stepOn takes the place of the reviews during a move. It orders the next step when that is due, or when a lane is overloaded.
func (r *Runtime) stepOn(ctx context.Context, ro *roster, p *packet) error {
	due := p.Wake.ID == stepID && p.Epoch == ro.Epoch
	if !due && p.Wake.Due != 0 {
		return nil
	}
	readings, sound, err := r.readLoads(ctx, ro)
	if err != nil || !due && !slices.ContainsFunc(readings, reading.asks) {
		return err
	}
	next := ro.Sizing
	if next != nil && next.Merged { // a split's own lanes are overloaded until it ends
		next = new(next.afterShortfalls(r.Pipeline, readings, r.Tuning, r.now()))
	}
	if sound {
		sound, err = r.isOpen(ctx, ro)
	}
	if sound {
		err = r.order(ctx, ro, next, roomFor(readings, r.Tuning))
	}
	if due && (!sound && err == nil || isStuck(err)) {
		return r.sendAll(ctx, r.stepAfter(ro.Epoch, reviewEvery))
	}
	return err
}
