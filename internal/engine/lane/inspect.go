package lane

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/polyp-run/polyp/internal/engine/codec"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/stage"
	"github.com/polyp-run/polyp/internal/engine/step"
)

// Status is one lane's committed state, in figures.
type Status struct {
	// Actors counts what each actor holds here, if this pipeline can read that.
	Actors map[string]step.Census
	// Unordered counts the events that wait for each timed actor's clock.
	Unordered map[string]int
	// Stopped says why, for each actor of the lane that cannot use its state.
	Stopped map[string]string
	// Removed lists the actors that have keys here, and that the pipeline no longer has.
	Removed     []string
	DeadLetters int
	// Waiting counts the messages in the inbox, and Calls the outside calls that wait to be made.
	Waiting, Calls int
	// Filed counts the results that wait for their files to be written.
	Filed int
	// Unsent says that the last commit's messages may not all have left.
	Unsent bool
	Gaps   []Gap
	// Results counts all that the lane has ever committed for each output.
	Results map[string]int
	// Load is that of the lane, unless it is Retired: the plan in force does not have it.
	Load    Load
	Retired bool
}

// Lanes lists every lane that may hold something: the pipeline's own, upstream
// first, and then those that earlier deployments have left.
func (r *Runtime) Lanes(ctx context.Context) ([]ID, error) {
	ro, err := r.readRoster(ctx)
	if err != nil {
		return nil, err
	}
	r = r.under(ro)
	place := func(id ID) int {
		if i := slices.Index(r.Pipeline.Stages, r.Pipeline.Stage(id.Stage)); i >= 0 {
			return i
		}
		return len(r.Pipeline.Stages)
	}
	ids := ro.lanes()
	slices.SortStableFunc(ids, func(a, b ID) int { return cmp.Compare(place(a), place(b)) })
	return ids, nil
}

// LanesOf lists a host's lanes under the plan in force. Other actors have none.
func (r *Runtime) LanesOf(ctx context.Context, actor string) ([]ID, error) {
	ro, err := r.writableRoster(ctx)
	if err != nil || ro.Actors[actor] == nil {
		return nil, err
	}
	return idsOf(ro.Actors[actor].Wanted.Stage, ro.Actors[actor].Wanted.Lanes), nil
}

var errTooBusy = errors.New("it changes too fast to be read")

// inspect reads a lane and writes nothing. Look is run again if a commit overtakes it.
func (r *Runtime) inspect(ctx context.Context, id ID, look func(*Volume) error) (err error) {
	token := ""
	for range maxAttempts {
		v, readErr := r.read(ctx, id)
		if readErr != nil {
			return inLane(id, readErr)
		}
		if err != nil && v.stored.Token == token {
			return inLane(id, stuck(err))
		}
		if err, token = look(v), v.stored.Token; !errors.Is(err, errMissing) {
			return inLane(id, err)
		}
	}
	return inLane(id, errTooBusy)
}

// keysOf opens an actor's keys in a lane. It returns nil if this pipeline would misread them.
func (r *Runtime) keysOf(ro *roster, id ID, v *Volume, actor *pipeline.Actor) *step.Lane {
	layout, mismatch := r.Pipeline.Inherit(actor, ro.storedLayout(actor.Name))
	if mismatch != "" {
		return nil
	}
	return step.NewLane(r.workers.Under(actor, layout), stage.PartOf(v, id.Stage, actor.Name), v.head.TimeOf(actor), 0)
}

// inspectKeys is inspect for a look that runs an actor's code over its state.
func (r *Runtime) inspectKeys(ctx context.Context, id ID, actor *pipeline.Actor, look func(*step.Lane)) error {
	ro, err := r.recentRoster(ctx, time.Minute, (*roster).running)
	if err != nil {
		return err
	}
	return r.inspect(ctx, id, func(v *Volume) error {
		keys := r.keysOf(ro, id, v, actor)
		if why := ro.whyActorStopped(actor.Name); keys == nil || why != "" {
			return errors.New(cmp.Or(why, ErrPaused.Error()))
		}
		look(keys)
		return keys.Err()
	})
}

// Status reads every key's counters, and no events.
func (r *Runtime) Status(ctx context.Context, id ID) (status Status, err error) {
	ro, err := r.recentRoster(ctx, time.Minute, (*roster).running)
	if err != nil {
		return status, inLane(id, err)
	}
	err = r.inspect(ctx, id, func(v *Volume) error {
		status = Status{
			Actors: map[string]step.Census{}, Stopped: map[string]string{}, Results: map[string]int{}, Unordered: map[string]int{},
			DeadLetters: v.head.Dead, Waiting: v.head.Waiting, Calls: v.head.Calls(), Filed: v.head.Filed, Unsent: v.head.Outbox != nil,
			Load: v.head.load(r.now()), Retired: ro.queueOf(id).Kind != LaneQueue,
		}
		for name, clock := range v.head.Clocks {
			status.Unordered[name] = clock.Waiting
		}
		return errors.Join(
			r.countActors(ro, id, v, &status),
			codec.Each(v, outputPrefix, codec.After(outputPrefix), func(key string, n int) bool {
				status.Results[key[len(outputPrefix):]] = n
				return true
			}),
			codec.Each(v, cursorPrefix, codec.After(cursorPrefix), func(_ string, p standing) bool {
				if p.Parked > 0 {
					status.Gaps = append(status.Gaps, p.gap())
				}
				return true
			}),
		)
	})
	return status, err
}

func (r *Runtime) countActors(ro *roster, id ID, v *Volume, status *Status) error {
	for _, name := range slices.Sorted(maps.Keys(ro.Actors)) {
		e, actor := ro.Actors[name], r.Pipeline.Actor(name)
		if e.Stored.Layout == nil {
			continue
		}
		holds, err := ro.holds(v, id, name, step.HoldsKeys)
		switch why := ro.whyActorStopped(name); {
		case err != nil:
			return err
		case why != "" && (holds || e.Wanted.Stage == id.Stage):
			status.Stopped[name] = why
		case holds && (e.Removed || ro.Epoch == 0 && actor == nil && len(r.Pipeline.Actors) > 0):
			status.Removed = append(status.Removed, name)
		case holds && actor != nil:
			if keys := r.keysOf(ro, id, v, actor); keys != nil {
				if status.Actors[name] = keys.Census(); keys.Err() != nil {
					return keys.Err()
				}
			}
		}
	}
	return nil
}

// Backlog counts the messages that a lane has stored and will apply by itself.
func (r *Runtime) Backlog(ctx context.Context, id ID) (waiting int, err error) {
	ro, err := r.recentRoster(ctx, time.Minute, (*roster).running)
	if own := r.under(ro).stageOf(id); err != nil || own != nil && ro.whyStopped(own) != "" {
		return 0, err
	}
	err = r.inspect(ctx, id, func(v *Volume) error {
		waiting = v.head.Waiting
		return nil
	})
	return waiting, err
}

// Unordered counts the events that wait for an actor's clock, from its lanes' heads alone.
func (r *Runtime) Unordered(ctx context.Context, actor *pipeline.Actor) (waiting int, err error) {
	if r, err = r.InForce(ctx); err != nil {
		return 0, err
	}
	for _, id := range IDs(r.placed(actor).Stage) {
		h, err := r.readHead(ctx, id)
		if err != nil {
			return 0, inLane(id, err)
		}
		waiting += h.ClockOf(actor.Name).Waiting
	}
	return waiting, nil
}

// Locate returns an actor with the stage in which its keys now are. It fails while a resize moves them.
func (r *Runtime) Locate(ctx context.Context, actor *pipeline.Actor) (*pipeline.Actor, error) {
	ro, err := r.readRoster(ctx)
	if err == nil && ro.Handover != nil && ro.resizes() && ro.Actors[actor.Name] != nil && ro.Actors[actor.Name].movable() {
		err = ErrResizing
	}
	return r.under(ro).placed(actor), err
}

// View describes one key of a stateful actor, and reports whether the actor has it.
func (r *Runtime) View(ctx context.Context, actor *pipeline.Actor, key string) (view step.View, found bool, err error) {
	if actor, err = r.Locate(ctx, actor); err != nil {
		return view, false, err
	}
	err = r.inspectKeys(ctx, Of(actor.Stage, key), actor, func(l *step.Lane) { view, found = l.View(key) })
	return view, found, err
}

// Views describes up to limit of an actor's keys in a lane.
func (r *Runtime) Views(ctx context.Context, id ID, actor *pipeline.Actor, limit int) (views []step.View, err error) {
	err = r.inspectKeys(ctx, id, actor, func(l *step.Lane) { views = l.Views(limit) })
	return views, err
}
