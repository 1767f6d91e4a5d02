package lane

import (
	"slices"
	"testing"
	"time"

	"github.com/polyp-run/polyp/core/actors"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
)

// policy plays loads to the sizing of one stage, a review each minute.
type policy struct {
	sizing
	pipeline *pipeline.Pipeline
	now      int64
}

func newPolicy(t *testing.T) *policy {
	p, err := pipeline.Load([]byte(`{lanes: auto, fuse: all, links: [{from: in, to: it}], actors: [{name: in, type: input},
	  {name: it, type: window, params: {method: count, number: 2}, group: {by: k}}]}`), pipeline.Options{Builtins: actors.All()})
	if err != nil {
		t.Fatal(err)
	}
	return &policy{sizing: sizing{Lanes: 1}, pipeline: p, now: 1}
}

func (p *policy) readings(each reading) (all []reading) {
	for _, each.id = range idsOf("it", p.Lanes) {
		all = append(all, each)
	}
	return all
}

// fallBehind has all lanes ask for more, while together they take so many events a second.
func (p *policy) fallBehind(factor, rate float32, hot ...HotKey) int {
	each := reading{Load: Load{Hot: hot}, shortfall: &shortfall{Factor: factor, Capacity: rate / float32(p.Lanes)}}
	p.sizing = p.afterShortfalls(p.pipeline.WithLanes(p.Lanes), p.readings(each), DefaultTuning, p.now)
	return p.Lanes
}

// reviewsUntilMerge gives up after three hours.
func (p *policy) reviewsUntilMerge(each Load) (reviews int) {
	for lanes := p.Lanes; p.Lanes == lanes && reviews < 180; reviews++ {
		p.now += reviewEvery.Milliseconds()
		p.sizing = p.afterReview(p.pipeline.WithLanes(lanes), p.readings(reading{Load: each}), DefaultTuning, p.now)
	}
	return reviews
}

func expect(t *testing.T, what string, got []int, want ...int) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestASplitIsOneLargeStepWithinTheLimit(t *testing.T) {
	split := func(factor float32, hot ...HotKey) int { return newPolicy(t).fallBehind(factor, 1000, hot...) }
	expect(t, "lanes", []int{split(1.3), split(10), split(5000), split(10, HotKey{Share: 0.3})}, 4, 32, pipeline.MaxAutoLanes, 4)
}

func TestASplitThatGainedNothingIsNotRepeated(t *testing.T) {
	p := newPolicy(t)
	expect(t, "lanes", []int{p.fallBehind(2, 1000), p.fallBehind(2, 1100), p.fallBehind(2, 3000)}, 4, 4, 16)
}

func TestAMergeThatIsUndoneDoublesTheWaitForTheNext(t *testing.T) {
	p := newPolicy(t)
	var waits []int
	for _, calm := range []time.Duration{0, 0, 0, 0, 0, 0, 24 * time.Hour} {
		p.now += calm.Milliseconds()
		p.fallBehind(2, 1000)
		waits = append(waits, p.reviewsUntilMerge(Load{})-1)
	}
	expect(t, "minutes", waits, 5, 10, 20, 40, 80, 80, 5)
}

func TestAMergeLeavesRoom(t *testing.T) {
	merged := func(each Load) int {
		p := newPolicy(t)
		p.fallBehind(8, 1000)
		p.reviewsUntilMerge(each)
		return p.Lanes
	}
	// Each of 16 lanes seems busy with its small batches, but one has taken 1,000 events a second.
	expect(t, "lanes", []int{merged(Load{Events: 30, Busy: 0.9}), merged(Load{Events: 100, Busy: 0.9}), merged(Load{Events: 400, Busy: 0.9}), merged(Load{Writes: 200})}, 1, 4, 16, 8)
}

func TestALongPauseNeedsALongerBacklog(t *testing.T) {
	megabytes := func(lag time.Duration, asked *shortfall) int {
		return roomFor([]reading{{Load: Load{Lag: lag}, shortfall: asked}}, DefaultTuning) >> 20
	}
	expect(t, "megabytes", []int{megabytes(time.Hour, nil), megabytes(10*time.Second, &shortfall{}), megabytes(2*time.Minute, &shortfall{})}, 4, 4, 46)
}
