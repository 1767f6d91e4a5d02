package lane

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/polyp-run/polyp/internal/engine/codec"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/step"
)

// ErrPaused says that a deployment is under way, and the work should be offered again shortly.
var ErrPaused = errors.New("the stack is being deployed, and takes this when that is done")

// roster is the one item that speaks for a whole stack: which plan is in force, and
// where earlier ones have left things. CloudFormation replaces functions and roles
// one by one, so no function can tell that from its own code.
//
// A runtime may go by a cached roster while that lets it run. Each lane is fenced
// before anything of a later epoch happens, and then its head shows the cache to be stale.
type roster struct {
	// Epoch is 0 until a plan has been published. Plan is that plan's fingerprint.
	Epoch  uint64                 `cbor:"1,keyasint"`
	Plan   uint64                 `cbor:"2,keyasint"`
	Stages map[string]*stageEntry `cbor:"3,keyasint"`
	Actors map[string]*actorEntry `cbor:"4,keyasint"`
	// Routes are the plan's links, and Detours say what has replaced those of earlier plans.
	Routes  []route  `cbor:"5,keyasint,omitempty"`
	Detours []detour `cbor:"6,keyasint,omitempty"`
	// Handover is there until every lane has been brought into the epoch.
	Handover *handover `cbor:"7,keyasint,omitempty"`
	V1       *v1Roster `cbor:"8,keyasint,omitempty"`

	// Clocks names the actors that have one, by stage, and Sources the stages of the timed
	// sources. Floors are the readings with which the clocks begin the epoch.
	Clocks  map[string][]string `cbor:"9,keyasint,omitempty"`
	Sources []string            `cbor:"10,keyasint,omitempty"`
	Floors  map[string]int64    `cbor:"11,keyasint,omitempty"`
	// Sightings are those of earlier epochs.
	Sightings []sighting `cbor:"12,keyasint,omitempty"`

	// Sizing is there under lanes: auto.
	Sizing *sizing `cbor:"13,keyasint,omitempty"`
	// Spans are there while keys go to another number of lanes in steps.
	Spans spans `cbor:"14,keyasint,omitempty"`
	// NoV1Spellings says that an upgrade or an import has found none: see mayStep.
	NoV1Spellings bool `cbor:"15,keyasint,omitempty"`

	// Renames are all that deployments have made. Keys or dead letters may still be under the former names in Renaming.
	Renames  pipeline.Renames `cbor:"40,keyasint,omitempty"`
	Renaming []string         `cbor:"41,keyasint,omitempty"`

	requests

	token string
	// homes lists the lanes that had marks when the roster was read, those with the newest first.
	homes []formerHome
}

// rosterName cannot be a lane's name, which ends in a slash and a number.
const rosterName = "#roster"

// stageEntry is a stage that the stack has, or has had.
type stageEntry struct {
	// Handler and Lanes are those of the plan in force, or empty. Most is the most lanes ever.
	Handler string `cbor:"1,keyasint,omitempty"`
	Lanes   int    `cbor:"2,keyasint,omitempty"`
	Most    int    `cbor:"3,keyasint"`
	// Marked holds, by a lane's number, a time that is no earlier than any mark that it made in an earlier epoch.
	Marked map[int]int64 `cbor:"6,keyasint,omitempty"`
	// Widths lists the numbers of lanes that it has had.
	Widths []int `cbor:"7,keyasint,omitempty"`
}

// actorEntry is a host, or an actor that holds state.
type actorEntry struct {
	// Stored is true of all that the actor holds, and Wanted is what the plan needs.
	// While they differ the actor cannot run.
	Stored  shape `cbor:"1,keyasint"`
	Wanted  shape `cbor:"2,keyasint"`
	Removed bool  `cbor:"3,keyasint,omitempty"`
	// Astray, if set, has all the keys that the handover has to move.
	Astray *step.KeyRange `cbor:"4,keyasint,omitempty"`
	// Rearm says that the handover has to set the keys' timers for a new forget.
	Rearm bool `cbor:"40,keyasint,omitempty"`
}

// shape is what an actor's state means, and where it is. With no Stage, it may be anywhere.
type shape struct {
	Layout pipeline.Facts `cbor:"1,keyasint,omitempty"`
	Stage  string         `cbor:"2,keyasint,omitempty"`
	Lanes  int            `cbor:"3,keyasint,omitempty"`
	Spans  pipeline.Spans `cbor:"4,keyasint,omitempty"`
}

func (e *actorEntry) readable() bool { return maps.Equal(e.Stored.Layout, e.Wanted.Layout) }

func (e *actorEntry) inPlace() bool {
	return e.Stored.Stage == e.Wanted.Stage && e.Stored.Lanes == e.Wanted.Lanes && slices.Equal(e.Stored.Spans, e.Wanted.Spans)
}

// running reports whether the lanes may run actors, which they may before all are woken.
func (ro *roster) running() bool {
	return ro.Epoch > 0 && (ro.Handover == nil || ro.Handover.Pass >= waking) && !ro.held()
}

func (r *Runtime) takesEvents(ro *roster) bool {
	return ro.Plan == r.plan && ro.running() && r.hasLanesOf(ro)
}

// takesStretches waits for the end of a handover: see [catchingUp].
func (r *Runtime) takesStretches(ro *roster) bool { return r.takesEvents(ro) && ro.Handover == nil }

// mayRun reports whether this function may run a lane. Any in force may serve one that has no stage.
func (r *Runtime) mayRun(ro *roster, id ID) bool {
	own := r.stageOf(id)
	return r.takesEvents(ro) && (own == nil || (r.Handler == "" || r.Handler == own.Handler) && ro.whyStopped(own) == "")
}

// whyStopped says why a stage cannot run, or returns "".
func (ro *roster) whyStopped(s *pipeline.Stage) string {
	for _, actor := range s.Actors {
		if why := ro.whyActorStopped(actor.Name); why != "" {
			return why
		}
		for _, collect := range actor.Collect {
			if why := ro.whyActorStopped(collect.From.Name); why != "" {
				return why
			}
		}
	}
	return ""
}

func (ro *roster) whyActorStopped(name string) string {
	switch e := ro.Actors[name]; {
	case e == nil || e.Removed || !ro.running():
	case !e.readable():
		return fmt.Sprintf("actor %s is stopped, because its state is that of another definition (%s); "+
			"deploy that one again, or discard the state with polyp reset %[1]s", name, e.Stored.Layout.Mismatch(e.Wanted.Layout))
	case !e.inPlace():
		return fmt.Sprintf("actor %s is stopped, because a damaged lane kept its state from being moved; "+
			"mend the lane and deploy again, or discard the state with polyp reset %[1]s", name)
	}
	return ""
}

// lanes lists every lane that may hold something, by name.
func (ro *roster) lanes() (ids []ID) {
	for _, name := range slices.Sorted(maps.Keys(ro.Stages)) {
		ids = append(ids, idsOf(name, ro.Stages[name].Most)...)
	}
	return ids
}

// queueOf is Runtime.queueOf for an operator, who may lack the pipeline's actor types.
func (ro *roster) queueOf(id ID) Address {
	if e := ro.Stages[id.Stage]; e != nil && id.Number < e.Lanes {
		return Address{LaneQueue, e.Handler}
	}
	return Address{Kind: TimerQueue}
}

// readRoster reads the roster, and caches it. Nobody may change what it returns.
func (r *Runtime) readRoster(ctx context.Context) (*roster, error) {
	began := r.Clock()
	ro, err := r.fetchRoster(ctx)
	if err == nil {
		r.roster, r.rosterRead = ro, began
	}
	return ro, err
}

// recentRoster is for a function that reads no head, and so would never learn of a
// new epoch. It reads the roster unless the cached one is good and younger than maxAge.
func (r *Runtime) recentRoster(ctx context.Context, maxAge time.Duration, good func(*roster) bool) (*roster, error) {
	if r.roster != nil && r.Clock().Sub(r.rosterRead).Abs() < maxAge && good(r.roster) {
		return r.roster, nil
	}
	return r.readRoster(ctx)
}

// admit returns the runtime and the roster under which a source's events may be taken, going by one that is no older than maxAge.
func (r *Runtime) admit(ctx context.Context, maxAge time.Duration, takes func(*Runtime, *roster) bool) (*Runtime, *roster, error) {
	good := func(ro *roster) bool { return takes(r.under(ro), ro) }
	ro, err := r.recentRoster(ctx, maxAge, good)
	if err == nil && !good(ro) {
		err = r.whyPaused(ro)
	}
	return r.under(ro), ro, err
}

func (r *Runtime) checkInForce(ctx context.Context) error {
	inForce := func(ro *roster) bool { return ro.Plan == r.plan }
	ro, err := r.recentRoster(ctx, time.Minute, inForce)
	if err == nil && !inForce(ro) {
		return ErrPaused
	}
	return err
}

// writableRoster is for an operator who is about to change something.
func (r *Runtime) writableRoster(ctx context.Context) (*roster, error) {
	ro, err := r.recentRoster(ctx, time.Minute, (*roster).running)
	if err == nil && ro.Epoch == 0 {
		err = errors.New("the stack's functions are of an earlier release, and could not read this; " +
			"deploy the stack with this polyp first, or use the polyp that built it")
	}
	return ro, err
}

// CheckWritable returns an error if the stack's functions could not read what this build would send them.
func (r *Runtime) CheckWritable(ctx context.Context) error {
	_, err := r.writableRoster(ctx)
	return err
}

// fetchRoster returns a copy that the caller may change and write.
func (r *Runtime) fetchRoster(ctx context.Context) (*roster, error) {
	stored, err := r.Store.Head(ctx, rosterName)
	if err != nil {
		return nil, err
	}
	ro := &roster{token: stored.Token}
	switch {
	case stored.Token == "":
	case isV1(stored.Data):
		err = ro.readV1(stored.Data)
	default:
		err = codec.Unseal(stored.Data, ro)
	}
	if err == nil {
		err = ro.check()
	}
	if err != nil {
		return nil, stuck(fmt.Errorf("the stack's roster cannot be read: %w", err))
	}
	ro.listHomes()
	return ro, nil
}

func (ro *roster) check() error {
	badCount := func(lanes int) bool { return lanes < 0 || lanes > pipeline.MaxLanes }
	for name, e := range ro.Stages {
		if e == nil || badCount(e.Most) || badCount(e.Lanes) || slices.ContainsFunc(e.Widths, func(n int) bool { return badCount(n) || n == 0 }) {
			return fmt.Errorf("it gives the stage %q an impossible number of lanes", name)
		}
	}
	for name, e := range ro.Actors {
		if e == nil || badCount(e.Wanted.Lanes) {
			return fmt.Errorf("it gives the actor %q an impossible number of lanes", name)
		}
	}
	if h := ro.Handover; h != nil && (h.Pass > catchingUp || h.Next < 0) {
		return errors.New("its handover is at an impossible step")
	}
	return cmp.Or(ro.Sizing.check(), ro.Spans.check())
}

func (r *Runtime) writeRoster(ctx context.Context, ro *roster) error {
	next := Head{Token: fmt.Sprintf("%016x", unique(r.Random)), Data: codec.Seal(ro)}
	if err := swap(ctx, r.Store, rosterName, ro.token, next); err != nil {
		return err
	}
	ro.token, r.roster = next.Token, nil
	return nil
}

// updateRoster applies a change, again after a lost race. Change reports whether it made one.
func (r *Runtime) updateRoster(ctx context.Context, change func(*roster) bool) (ro *roster, err error) {
	for range maxAttempts {
		if ro, err = r.fetchRoster(ctx); err != nil || !change(ro) {
			return ro, err
		}
		if err = r.writeRoster(ctx, ro); !errors.Is(err, ErrConflict) {
			break
		}
	}
	return ro, err
}
