package sim

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/polyp-run/polyp/internal/engine/lane"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/sim/world"
)

const (
	// mostLanes keeps a seed small when a fault makes a lane think itself far behind.
	mostLanes = 4

	splitSeen, mergeSeen = "resize: split", "resize: merge"
	recutSeen            = "resize: to or from a direct stage"
	unorderedSplit       = "resize: split that a lane asked for"
	unorderedMerge       = "resize: merge by a review"
	duringADeploy        = "resize: during a deploy"
	duringADrain         = "resize: during a drain"
	deployCutsResize     = "deploy: during a resize"
)

// resizeCoverage is what each kind of seed has to reach.
var resizeCoverage = []string{
	splitSeen, mergeSeen, unorderedMerge, duringADeploy, duringADrain, "deploy: to lanes: auto", "deploy: from lanes: auto",
	stepOfResize, stepOfDeploy, renameSeen,
}

func (v version) isAuto() bool { return v.lanes == pipeline.AutoLanes }

func (v version) spellLanes() string {
	if v.isAuto() {
		return "auto"
	}
	return strconv.Itoa(v.lanes)
}

// addResizes gives some versions lanes: auto, and picks moments at which the stack is ordered to resize. It follows addUpdates.
func (p *plan) addResizes() {
	// A deploy may cut any resize short, and outside calls are then promised no order.
	if slices.Contains(p.kinds, outsideCall.name) {
		p.updates = nil
	}
	if len(p.updates) == 0 || !p.oneIn(3) {
		p.first.lanes = pipeline.AutoLanes
	}
	for i := range p.updates {
		if !p.oneIn(3) {
			p.updates[i].lanes = pipeline.AutoLanes
		}
	}
	for range p.between(1, 4) {
		// A handover begins some seconds after its order.
		near := pick(p.dice, p.sends...).at - pick(p.dice, 0, lane.HandoverDelay)
		if len(p.updates) > 0 && p.oneIn(3) {
			near = pick(p.dice, p.updates...).at
		}
		p.resizes = append(p.resizes, near+p.within(-2*time.Second, 2*time.Second)/pick[time.Duration](p.dice, 1, 100))
	}
}

// hasHandovers reports whether the lanes may change during the run.
func (p *plan) hasHandovers() bool { return len(p.updates)+len(p.resizes) > 0 }

// resizer orders a run's resizes, and counts those that happen. The stack also makes its own.
type resizer struct {
	last lane.Sizing
	// ordered is the number of lanes in the latest order. Draining counts the orders still to be given during a drain.
	ordered, draining int
	inDrain           bool
}

func (r *run) scheduleResizes() {
	for _, at := range r.resizes {
		r.world.At(at, func() { r.orderResize(2) })
	}
}

// orderResize waits a few times for a handover to end, since an order lapses during one.
func (r *run) orderResize(waits int) {
	w, ctx := r.world, context.Background()
	if underWay, _ := r.handover(); underWay && waits > 0 {
		w.At(w.Now()+r.within(time.Second, 20*time.Second), func() { r.orderResize(waits - 1) })
		return
	}
	now, err := w.Runtime().Sizing(ctx)
	if must(err); !now.Auto {
		return
	}
	r.resizer.ordered = pick(r.dice, slices.DeleteFunc([]int{1, 1, 2, 3, mostLanes}, func(n int) bool { return n == now.Lanes })...)
	must(w.Runtime().Resize(ctx, r.resizer.ordered))
}

// watchResizes sees each call.
func (r *run) watchResizes(c *world.Call) {
	z := &r.resizer
	if len(r.resizes) == 0 || r.world == nil {
		return
	}
	if c.Function == "" && c.Op == world.Send && c.Queue.Kind == lane.LaneQueue && z.draining > 0 && r.oneIn(3) {
		z.draining--
		r.world.At(r.world.Now(), func() { r.orderResize(0) })
	}
	if c.Op != world.PutItem || c.Lane != "#roster" || c.Err != nil {
		return
	}
	now, err := r.world.Runtime().Sizing(context.Background())
	must(err)
	was := z.last
	z.last = now
	changed := now.Resizing && now.Lanes != max(was.Lanes, 1)
	split, isOwn := now.Lanes > was.Lanes, now.Lanes != z.ordered
	p := r.world.Pipeline
	for name, happens := range map[string]bool{
		splitSeen: split, mergeSeen: !split, unorderedSplit: split && isOwn, unorderedMerge: !split && isOwn,
		duringADeploy: r.deploying, duringADrain: z.inDrain,
		recutSeen: changed && isDirect(p.WithLanes(max(was.Lanes, 1))) != isDirect(p.WithLanes(now.Lanes)),
	} {
		if changed && happens {
			r.watch.counts[name]++
		}
	}
}

// drain applies the end of input, at times while the lanes change.
func (r *run) drain() {
	must(r.world.Settle(limit))
	r.resizer.draining, r.resizer.inDrain = r.between(0, 2), true
	must(r.world.Drain(limit))
	r.resizer.draining, r.resizer.inDrain = 0, false
}

// awaitOneLane fails unless a stack with nothing to do goes back to one lane, and stays there.
func (r *run) awaitOneLane() {
	const step = 5 * time.Minute
	w, longest := r.world, 3*time.Hour+time.Duration(len(r.sends))*10*time.Minute // a step may move one key of one stage
	for began, calm := w.Now(), 0; r.hasHandovers() && calm < 2; calm++ {
		must(w.RunUntil(w.Now() + step))
		if underWay, _ := r.handover(); underWay || r.resizer.last.Lanes > 1 || len(r.stepper.spans) > 0 {
			calm = -1
		}
		if w.Now()-began > longest {
			failf("progress: the stack still has %d lanes, with nothing to do", r.resizer.last.Lanes)
		}
	}
}
