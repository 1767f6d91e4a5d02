package formats

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/polyp-run/polyp/core/actors"
	"github.com/polyp-run/polyp/internal/engine/lane"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
)

// Version 1 made a key of a value as it was spelt, and hashed that. The sample has had a first
// reading and an order for each of these. It has 7 and 7.0 in different lanes, and so the first two objects.
var spellings = []string{
	`7`, `7.0`, `7.00`, `7e0`, `{"a":1,"b":2}`, `{"b":2,"a":1}`, `{"b":2.0,"a":1}`,
	`8.0`, `9.50`, `1e1`, `11.0`, `[1.0]`, `"x\ud800"`,
}

// soleSpellings have no other spelling of their value in the sample.
var soleSpellings = spellings[7:]

func speltReading(spelling string, n int) string {
	return fmt.Sprintf(`{"device":%s,"n":%d}`, spelling, n)
}

func upgradeSpellings(t *testing.T) *running {
	old, err := samplePipeline()
	must(t, err)
	// A flush then brings out what the windows hold.
	source := bytes.Replace(old.Source, []byte("number: 3"), []byte("number: 3, partial: true"), 1)
	p, err := pipeline.Load(source, pipeline.Options{Builtins: actors.All()})
	must(t, err)
	r := run(t, p, load(t, samplePath(1, "spellings")), 2)
	r.deploy()
	r.settle()
	equal(t, map[string]int{"held by three.": len(spellings), "held by paid.order": len(spellings), "dead letters": 0, "gaps": 0, "results": 0}, r.figures())
	return r
}

// events takes the results, and returns the events that they hold at any of these paths.
func (r *running) events(paths ...string) (events []string) {
	for _, m := range r.take(lane.OutputQueue) {
		for _, path := range paths {
			for _, event := range gjson.Get(m.Body, path).Array() {
				events = append(events, event.Raw)
			}
		}
	}
	return events
}

func TestKeysOfVersion1MeetTheirEventsInAnotherLane(t *testing.T) {
	r := upgradeSpellings(t)
	for _, spelling := range soleSpellings {
		first, second, third := speltReading(spelling, 1), speltReading(spelling, 2), speltReading(spelling, 3)
		r.ingest("readings", second, third)
		r.settle()
		equal(t, []string{first, second, third}, r.events("data.0.data"))

		order, payment := `{"id":`+spelling+`}`, `{"id":`+spelling+`,"sum":1}`
		r.ingest("payments", payment)
		r.settle()
		equal(t, []string{order, payment}, r.events("order", "payment"))
	}
	equal(t, nil, r.errors)
}

func TestSpellingsOfOneKeyInSeveralLanesComeOutWhole(t *testing.T) {
	r := upgradeSpellings(t)
	var want []string
	for _, spelling := range spellings {
		reading, payment := speltReading(spelling, 2), `{"id":`+spelling+`,"sum":1}`
		r.ingest("readings", reading)
		r.ingest("payments", payment)
		want = append(want, speltReading(spelling, 1), reading, `{"id":`+spelling+`}`, payment)
	}
	r.settle()
	for _, actor := range []string{"three", "paid"} {
		for _, id := range lane.IDs(r.runtime.Pipeline.Actor(actor).Stage) {
			_, err := r.runtime.Command(t.Context(), id, lane.Command{Kind: lane.Flush})
			must(t, err)
		}
	}
	r.settle()
	got := r.events("data.0.data", "order", "payment", "event")
	equal(t, slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got)))
	equal(t, nil, r.letters())
	equal(t, nil, r.errors)
}

// A step could part 7.0 from 7, which has to claim it.
func TestOnlyAStackWithoutSpellingsOfVersion1MovesInSteps(t *testing.T) {
	for name, inSteps := range map[string]bool{"spellings": false, "stack": true} {
		old, err := samplePipeline()
		must(t, err)
		r := run(t, old, load(t, samplePath(1, name)), 2)
		r.deploy()
		r.handOver()
		wider, err := pipeline.Load(bytes.Replace(old.Source, []byte("lanes: 2"), []byte("lanes: 5"), 1), pipeline.Options{Builtins: actors.All()})
		must(t, err)
		r = run(t, wider, r.account, 3)
		r.runtime.Tuning.MoveBytes = 1
		r.deploy()
		equal(t, inSteps, r.isMoving())
	}
}
