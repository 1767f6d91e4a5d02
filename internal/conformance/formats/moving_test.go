package formats

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/polyp-run/polyp/internal/engine/codec"
	"github.com/polyp-run/polyp/internal/engine/lane"
)

// These samples are of a split that takes several steps. In "moving" the first has ended, and
// the order for the second is on its way. In "stepping" that order has begun its epoch.

func runMoving(t *testing.T, a *account, seed byte) *running {
	r := runChanged(t, a, seed)
	r.runtime.Tuning.MoveBytes = 150
	return r
}

func (r *running) measureEach(values ...int) {
	for device := range devices {
		r.measure(fmt.Sprint("d", device), values...)
	}
}

func (r *running) isMoving() bool {
	moving, err := r.runtime.Moving(r.invocation())
	must(r.t, err)
	return moving
}

func TestFreezeMoving(t *testing.T) {
	if !*freeze {
		t.Skip("needs -freeze")
	}
	r := runMoving(t, newAccount(), 1)
	r.deploy()
	r.measureEach(1)
	must(t, r.runtime.Resize(r.invocation(), 4))
	r.handOver()
	r.Now += time.Minute.Milliseconds()
	r.deliver(r.take(lane.TimerQueue)...)
	r.save(samplePath(codec.Version, "moving"))
	r.deliver(r.take(lane.TimerQueue)...)
	equal(t, nil, r.errors)
	r.save(samplePath(codec.Version, "stepping"))
}

func TestAMoveGoesOnFromTheSamples(t *testing.T) {
	for version := firstChanged; version <= codec.Version; version++ {
		for _, name := range []string{"moving", "stepping"} {
			r := runMoving(t, load(t, samplePath(version, name)), 2)
			running, err := r.runtime.HandedOver(r.invocation())
			must(t, err)
			equal(t, name == "moving", running)
			r.handOver()
			equal(t, true, r.isMoving())
			r.measureEach(2)
			for range devices {
				if r.isMoving() {
					r.wait(time.Minute)
					r.handOver()
				}
			}
			equal(t, false, r.isMoving())
			r.measureEach(3)
			var want []string
			for device := range devices {
				want = append(want, fmt.Sprintf(`{"sum":6,"most":3,"key":"d%d"}`, device))
			}
			equal(t, slices.Sorted(slices.Values(want)), r.results())
			equal(t, nil, r.errors)
		}
	}
}
