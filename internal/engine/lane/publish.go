package lane

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/polyp-run/polyp/internal/engine/pipeline"
)

// HandoverDelay lets an input function that has not heard of a new epoch finish
// sending, before the handover begins.
const HandoverDelay = routingAge + sendingTime + time.Second

// Publication is what Publish has to know besides the runtime's own pipeline.
type Publication struct {
	// Delay is HandoverDelay, or 0 if no function of the old plan can still be running.
	Delay time.Duration
	// V1, if set, is the pipeline of a stack that format version 1 has been serving.
	V1 *pipeline.Pipeline
	// Paused has a new stack take no event until it is resumed, or has imported its state.
	Paused bool
}

// Publish puts the runtime's plan in force, once every function has its code. If that
// is a change, a new epoch begins, and the timer function starts to hand the lanes over.
// It is safe to repeat.
func (r *Runtime) Publish(ctx context.Context, p Publication) error {
	var refusal error
	ro, err := r.updateRoster(ctx, func(ro *roster) bool {
		if refusal = ro.checkRenames(r.Pipeline); refusal != nil {
			return false
		}
		unmoved := slices.ContainsFunc(slices.Collect(maps.Values(ro.Actors)), (*actorEntry).movable)
		if ro.Epoch > 0 && ro.Plan == r.plan && (ro.Handover != nil || !unmoved) {
			return false
		}
		ro.Sizing = r.sizingAfterDeploy(ro)
		ro.Spans = r.spansAfterDeploy(ctx, ro)
		r.beginEpoch(ro, p)
		return true
	})
	if err = cmp.Or(err, refusal); err != nil || ro.Handover == nil {
		return err
	}
	return r.sendAll(ctx, handoverMessage(ro.Epoch, p.Delay))
}

func (r *Runtime) beginEpoch(ro *roster, p Publication) {
	if r = r.under(ro); ro.Sizing != nil {
		ro.Sizing.Review = 0 // the handover's end starts the reviews anew
	}
	ro.Stages, ro.Actors = orEmpty(ro.Stages), orEmpty(ro.Actors)
	next := &handover{Since: r.now()}
	switch {
	case ro.Epoch == 0 && (ro.token != "" || p.V1 != nil):
		next.Old, next.FromV1, ro.NoV1Spellings = r.upgradeRoster(ro, p.V1), true, true // until the probe finds one
	case ro.Epoch == 0 && p.Paused:
		next.Pass, ro.Paused = waking, true
	case ro.Epoch == 0:
		next = nil
	case !ro.running(): // that plan has sent nothing, and the one before may still have packets on their way
		next.Old, next.FromV1 = ro.Handover.Old, ro.Handover.FromV1
		next.OldEpoch, next.OldClocks = ro.Handover.OldEpoch, ro.Handover.OldClocks
		for name, old := range next.Old {
			if ro.collected() { // so its queue may have been deleted
				next.Old[name] = oldStage{Lanes: old.Lanes}
			}
		}
	default:
		next.Old, next.OldEpoch, next.OldClocks = map[string]oldStage{}, ro.Epoch, ro.Clocks
		for name, e := range ro.Stages {
			next.Old[name] = oldStage{Handler: e.Handler, Lanes: e.Lanes}
		}
	}
	ro.Epoch, ro.Plan, ro.Handover = ro.Epoch+1, r.plan, next
	ro.rename(r.Pipeline)

	for _, e := range ro.Stages {
		e.Handler, e.Lanes = "", 0
	}
	for _, s := range r.Pipeline.Stages {
		e := entryOf(ro.Stages, s.Name)
		if !slices.Contains(e.Widths, s.Lanes) {
			e.Widths = append(e.Widths, s.Lanes)
		}
		e.Handler, e.Lanes, e.Most = s.Handler, s.Lanes, max(e.Most, s.Lanes)
	}
	ro.Clocks, ro.Sources = map[string][]string{}, nil
	for _, actor := range r.Pipeline.Clocked() {
		name := actor.Stage.Name
		if ro.Clocks[name] = append(ro.Clocks[name], actor.Name); actor.Timing != nil && !slices.Contains(ro.Sources, name) {
			ro.Sources = append(ro.Sources, name)
		}
	}
	for _, host := range r.Pipeline.Hosts() {
		entryOf(ro.Actors, host.Name)
	}
	for name, e := range ro.Actors {
		e.want(r.Pipeline, r.Pipeline.Actor(name))
	}
	ro.settleEmptyActors(func(_ string, e *actorEntry) bool { return e.Stored.Layout == nil })
	ro.reroute(r.Pipeline)
}

func orEmpty[E any](entries map[string]*E) map[string]*E {
	if entries == nil {
		return map[string]*E{}
	}
	return entries
}

func entryOf[E any](entries map[string]*E, name string) *E {
	if entries[name] == nil {
		entries[name] = new(E)
	}
	return entries[name]
}

// want records what a plan needs of an actor, which is nil if the plan lacks it.
func (e *actorEntry) want(p *pipeline.Pipeline, actor *pipeline.Actor) {
	e.Wanted, e.Removed = shape{Layout: e.inherit(p, actor)}, actor == nil
	if actor != nil && actor.Host {
		e.Wanted.Stage, e.Wanted.Lanes, e.Wanted.Spans = actor.Stage.Name, actor.Stage.Lanes, actor.Stage.Spans
	}
	if e.Astray = nil; e.movable() {
		if e.Stored.Stage == e.Wanted.Stage {
			e.Astray = new(rangeBetween(e.Stored, e.Wanted))
		}
		// If the move is cut short, the next plan must not take the state to be in one place.
		e.Stored = shape{Layout: e.Stored.Layout}
	}
}

// movable reports whether an actor needs only to have its state brought to other lanes.
func (e *actorEntry) movable() bool { return e.Stored.Layout != nil && e.readable() && !e.inPlace() }

// settleEmptyActors lets the actors that hold nothing change freely.
func (ro *roster) settleEmptyActors(empty func(name string, e *actorEntry) bool) {
	for name, e := range ro.Actors {
		if !empty(name, e) {
			continue
		}
		if e.Stored, e.Astray = e.Wanted, nil; e.Wanted.Stage == "" {
			delete(ro.Actors, name)
		}
	}
}

// Collected reports whether the queues of earlier plans have no more part to play.
func (r *Runtime) Collected(ctx context.Context) (bool, error) {
	ro, err := r.readRoster(ctx)
	return err == nil && ro.collected(), err
}

func (ro *roster) collected() bool { return ro.Handover == nil || ro.Handover.Pass > collecting }

// HandedOver reports whether the last deployment has taken effect in every lane.
func (r *Runtime) HandedOver(ctx context.Context) (bool, error) {
	ro, err := r.readRoster(ctx)
	return err == nil && ro.Handover == nil, err
}
