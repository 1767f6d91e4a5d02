package lane

import (
	"errors"
	"maps"
	"time"

	"github.com/polyp-run/polyp/internal/engine/pipeline"
)

// This file decides how many lanes a pipeline with lanes: auto needs, and resize.go acts on that.
// Each change pauses the stack. So a split comes early and is generous, and a merge comes late and is exact.

const (
	// headroom is how many times its shortfall a split adds, before rounding up to a power of two.
	headroom = 2
	// fitting is the share of a lane's capacity that it may use after a merge. It splits only when all is used.
	fitting = 0.6
	// leastGain is how much faster a split must have made a stage, for another to follow while it is still behind.
	leastGain = 1.2
	// mostDoublings bounds how often a merge that had to be undone doubles the wait for the next.
	mostDoublings = 4
	// recutBytes is how much stored state can change its stage, which takes one step, within a pause of 30 s.
	recutBytes = 8 << 20
	// movePerKilobyte is the longest that so much stored state takes to move, since its new lane writes it more than once.
	movePerKilobyte = 2500 * time.Millisecond / partitionWrites
)

// sizing is the roster's record of a pipeline with lanes: auto.
type sizing struct {
	// Lanes have been in force Since a time. Merged says that there were more before.
	Lanes  int   `cbor:"1,keyasint"`
	Since  int64 `cbor:"2,keyasint"`
	Merged bool  `cbor:"3,keyasint,omitempty"`
	// Review is when the next is due. A message for an earlier one is a duplicate.
	Review int64 `cbor:"4,keyasint,omitempty"`
	// Fewer lanes would have done at every review since QuietSince, and Enough at the later of those.
	Enough     int   `cbor:"5,keyasint,omitempty"`
	QuietSince int64 `cbor:"6,keyasint,omitempty"`
	// Undone counts the merges in a row that a split soon followed.
	Undone int `cbor:"7,keyasint,omitempty"`

	// These hold, by stage, the events a second that a lane took when it last fell behind: as the only one, and as one of several.
	Alone   map[string]float32 `cbor:"8,keyasint,omitempty"`
	Several map[string]float32 `cbor:"9,keyasint,omitempty"`
	// Before holds those of a whole stage before the last split, until it has caught up.
	Before map[string]float32 `cbor:"10,keyasint,omitempty"`
}

// check accepts nil.
func (z *sizing) check() error {
	if z != nil && (z.Lanes < 1 || z.Lanes > pipeline.MaxLanes || z.Undone < 0 || z.Undone > mostDoublings) {
		return errors.New("its choice of lanes is impossible")
	}
	return nil
}

// reading is what a review knows of one lane.
type reading struct {
	Load
	id ID
	// shortfall is set if it has just asked for more lanes, and backlog if it has not caught up.
	shortfall *shortfall
	backlog   bool
}

// afterShortfalls returns the sizing that the lanes' requests call for.
func (z sizing) afterShortfalls(p *pipeline.Pipeline, readings []reading, t Tuning, now int64) sizing {
	factor, capacities, totals := 0.0, map[string]float32{}, map[string]float32{}
	for _, r := range readings {
		if r.shortfall != nil {
			r.Events = max(r.Events, float64(r.shortfall.Capacity))
		}
		totals[r.id.Stage] += float32(r.Events)
	}
	for _, r := range readings {
		if stage := r.id.Stage; r.shortfall != nil && spreads(p, stage) && totals[stage] >= leastGain*z.Before[stage] {
			// However many lanes share the other keys, one has the hottest.
			factor = max(factor, min(headroom*float64(r.shortfall.Factor), 1/r.hottest()))
			capacities[stage] = max(capacities[stage], r.shortfall.Capacity)
		}
	}
	next := z.split(factor, t, now)
	if next.Lanes == z.Lanes {
		return z
	}
	known := &next.Several
	if z.Lanes == 1 {
		known = &next.Alone
	}
	maps.DeleteFunc(totals, func(stage string, _ float32) bool { return capacities[stage] == 0 })
	for stage, capacity := range *known {
		if capacities[stage] == 0 {
			capacities[stage] = capacity
		}
	}
	*known, next.Before = capacities, totals
	return next
}

func (r reading) asks() bool { return r.shortfall != nil }

// roomFor returns how many stored bytes a step may move. An overloaded lane is better off with few
// steps, so its step may take as long as its events wait anyway.
func roomFor(readings []reading, t Tuning) int {
	room := t.MoveBytes
	for _, r := range readings {
		if r.asks() {
			room = max(room, int(r.Lag/movePerKilobyte)<<10)
		}
	}
	return room
}

// spreads reports whether more lanes would take work off a stage.
func spreads(p *pipeline.Pipeline, stage string) bool {
	widest := p.Widest()
	for _, actor := range p.Stage(stage).Actors {
		if actor.Host && widest.Actors[actor.Index].Stage.Lanes > 1 {
			return true
		}
	}
	return false
}

// split returns the sizing with at least factor times the lanes, as far as the limit allows.
func (z sizing) split(factor float64, t Tuning, now int64) sizing {
	lanes := 1
	for float64(lanes) < factor*float64(z.Lanes) && lanes < t.MostLanes {
		lanes *= 2
	}
	if factor <= 1 || lanes <= z.Lanes {
		return z
	}
	if z.Merged && now-z.Since < 2*z.patience(t).Milliseconds() {
		z.Undone = min(z.Undone+1, mostDoublings)
	} else if z.Merged {
		z.Undone = 0
	}
	return z.with(lanes, now)
}

func (z sizing) with(lanes int, now int64) sizing {
	return sizing{Lanes: lanes, Since: now, Merged: lanes < z.Lanes, Undone: z.Undone, Alone: z.Alone, Several: z.Several}
}

// patience is how long fewer lanes must have been enough, before they are merged.
func (z sizing) patience(t Tuning) time.Duration { return t.MergeAfter << z.Undone }

// afterReview returns the sizing after a periodic look at the lanes, which may merge them.
func (z sizing) afterReview(p *pipeline.Pipeline, readings []reading, t Tuning, now int64) sizing {
	for _, r := range readings {
		if r.backlog { // which a handover would have to carry through the table
			z.Enough, z.QuietSince = 0, 0
			return z
		}
	}
	enough := 1
	for enough < z.Lanes && !z.fit(p.WithLanes(enough), readings) {
		enough *= 2
	}
	switch z.Before = nil; {
	case enough >= z.Lanes:
		z.Enough, z.QuietSince = 0, 0
	case z.Enough == 0:
		z.Enough, z.QuietSince = enough, now
	case now-z.QuietSince < z.patience(t).Milliseconds()/2: // the meters are still fading from the load before
		z.Enough = enough
	case now-z.QuietSince < z.patience(t).Milliseconds():
		z.Enough = max(z.Enough, enough)
	default:
		return z.with(max(z.Enough, enough), now)
	}
	return z
}

// fit reports whether the lanes of a narrower plan could take the load. Its lane j gets the keys of all lanes that are j modulo their number.
func (z sizing) fit(narrower *pipeline.Pipeline, readings []reading) bool {
	merged := groupBy(readings, func(r reading) ID {
		s := narrower.Actor(r.id.Stage).Stage
		return ID{s.Name, r.id.Number % s.Lanes}
	})
	for _, group := range merged {
		stage := narrower.Actor(group[0].id.Stage).Stage.Name
		capacity := z.Alone[stage]
		if narrower.Lanes > 1 && z.Several[stage] > 0 {
			capacity = z.Several[stage]
		}
		var sum Load
		busiest := 0.0
		for _, r := range group {
			sum.Events, sum.Writes, sum.Busy = sum.Events+r.Events, sum.Writes+r.Writes, sum.Busy+r.Busy
			busiest = max(busiest, r.use(capacity))
		}
		// The lane of a hot key is no worse off for taking in others that are all but idle.
		if sum.use(capacity) > max(fitting, 1.1*busiest) {
			return false
		}
	}
	return true
}

// use estimates the share of one lane that a load needs. Busy overstates it, since a lane
// with time to spare takes smaller batches. So a known capacity counts where it says less.
func (l Load) use(capacity float32) float64 {
	share := l.Busy
	if capacity > 0 {
		share = min(share, l.Events/float64(capacity))
	}
	return max(share, l.Writes/partitionWrites)
}
