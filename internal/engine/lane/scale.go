package lane

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/stage"
	"github.com/polyp-run/polyp/internal/engine/step"
	"github.com/polyp-run/polyp/internal/engine/tree"
)

// scale weighs the keys that a step would move, while their lanes run. It decides
// only how long the step pauses the stack, so it need not be exact.
type scale struct {
	*Runtime
	ctx   context.Context
	limit timeLimit
	// room is how many more stored bytes the step may move.
	room float64
	// allOrNothing has it stop at the first byte too many, and not look for where the step should end.
	allOrNothing bool
}

func (r *Runtime) newScale(ctx context.Context, room int) *scale {
	return &scale{Runtime: r, ctx: ctx, limit: r.timeLimit(ctx), room: float64(room)}
}

// advance gives as many of a stage's keys a number of lanes as there is room for, and at least one.
func (sc *scale) advance(name string, actors []*pipeline.Actor, own pipeline.Spans, lanes int) (pipeline.Spans, error) {
	for sc.room > 0 {
		i := slices.IndexFunc(own, func(span pipeline.Span) bool { return span.Lanes != lanes })
		if i < 0 {
			break
		}
		keys := step.KeyRange{From: own[i].From, To: step.AllKeys.To}
		if i+1 < len(own) {
			keys.To = own[i+1].From
		}
		end, fits, err := sc.weigh(idsOf(name, own[i].Lanes), actors, keys, func(id ID, key string) bool { return laneAmong(lanes, key) != id.Number })
		if err != nil || !fits && sc.allOrNothing {
			return own, err
		}
		if end < keys.To {
			own = slices.Insert(own, i+1, pipeline.Span{From: end, Lanes: own[i].Lanes})
		}
		own[i].Lanes = lanes
		own = slices.CompactFunc(own, func(a, b pipeline.Span) bool { return a.Lanes == b.Lanes })
	}
	return own, nil
}

// weighRecut weighs the actors that a plan puts in another stage, whose keys can only move all at once.
func (sc *scale) weighRecut(ro *roster, p *pipeline.Pipeline) (fits bool, err error) {
	defer func(was bool) { sc.allOrNothing = was }(sc.allOrNothing)
	sc.allOrNothing = true
	for _, actor := range p.Hosts() {
		e := ro.Actors[actor.Name]
		if e == nil || !actor.Stateful() || e.Wanted.Stage == actor.Stage.Name && ro.mayStep() {
			continue
		}
		_, fits, err := sc.weigh(idsOf(e.Wanted.Stage, e.Wanted.Lanes), []*pipeline.Actor{actor}, step.AllKeys, func(ID, string) bool { return true })
		if !fits || err != nil {
			return false, err
		}
	}
	return true, nil
}

// weigh takes the room for the keys of a range that leave some lanes. If they do not fit, it returns an earlier end.
func (sc *scale) weigh(ids []ID, actors []*pipeline.Actor, keys step.KeyRange, leaves func(ID, string) bool) (end string, fits bool, err error) {
	b := batchOfKeys{keys: keys, fits: true}
	for i := 0; i < len(ids) && (b.fits || !sc.allOrNothing); i++ {
		before := b
		err := sc.inspect(sc.ctx, ids[i], func(v *Volume) error {
			b.samples, b.total = slices.Clone(before.samples), before.total
			return sc.weighLane(v, ids[i], actors, &b, leaves)
		})
		if b.total > 0 && (errors.Is(err, errTooBusy) || errors.Is(err, ErrOutOfTime)) {
			// The step ends within what has been seen, and the other lanes are taken to be like these.
			b.shrinkTo(b.total*float64(i+1)/float64(len(ids)) - 1)
			break
		} else if err != nil && !errors.Is(err, errTooBusy) {
			return "", false, err
		}
	}
	if sc.room -= b.total; !b.fits {
		sc.room = 0
	}
	return b.keys.To, b.fits, nil
}

func (sc *scale) weighLane(v *Volume, id ID, actors []*pipeline.Actor, b *batchOfKeys, leaves func(ID, string) bool) error {
	for _, actor := range actors {
		part := stage.PartOf(v, id.Stage, actor.Name)
		compression, err := v.tree.Compression(part.Bounds())
		if err != nil {
			return err
		}
		err = step.PortionOf(actor, &b.keys).Weigh(part, func(key string) bool { return leaves(id, key) }, func(order string, bytes int) bool {
			b.add(order, compression*float64(bytes+tree.EntryOverhead), sc.room)
			return (b.fits || !sc.allOrNothing) && !sc.limit.passed()
		})
		if err != nil || !b.fits && sc.allOrNothing {
			return err
		}
		if err := sc.limit.check(); err != nil {
			return err
		}
	}
	return nil
}

// batchOfKeys is the start of a range, which shrinks as more of its keys are found.
type batchOfKeys struct {
	keys    step.KeyRange
	samples []sample
	total   float64
	// fits says that it has never had to shrink.
	fits bool
}

// sample is the stored bytes of some keys that follow each other from an order on.
type sample struct {
	order string
	bytes float64
}

func (b *batchOfKeys) add(order string, bytes, room float64) {
	const samplesInRoom = 256
	if last := len(b.samples) - 1; last >= 0 && (order == b.samples[last].order || order > b.samples[last].order && b.samples[last].bytes < room/samplesInRoom) {
		b.samples[last].bytes += bytes
	} else {
		b.samples = append(b.samples, sample{order, bytes})
	}
	if b.total += bytes; b.total > room {
		b.shrinkTo(room)
	}
}

// shrinkTo keeps the first key, however large it is.
func (b *batchOfKeys) shrinkTo(room float64) {
	b.fits = false
	slices.SortFunc(b.samples, func(x, y sample) int { return strings.Compare(x.order, y.order) })
	for last := len(b.samples) - 1; b.samples[last].order > b.samples[0].order && (b.total > room || b.samples[last].order >= b.keys.To); last-- {
		b.keys.To, b.total, b.samples = min(b.keys.To, b.samples[last].order), b.total-b.samples[last].bytes, b.samples[:last]
	}
	if b.total > room {
		b.keys.To = b.samples[0].order + "\x00"
	}
}
