package formats

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/polyp-run/polyp/internal/engine/codec"
	"github.com/polyp-run/polyp/internal/engine/lane"
	"github.com/polyp-run/polyp/internal/engine/local"
)

// These samples are the folders of two exports. "exported_timed" has clocks, sightings and events
// that wait for a clock. "exported_streamed" has the positions of a shard and of half an object.

func (r *running) exportAs(t *testing.T, name string) {
	folder := run(t, r.runtime.Pipeline, newAccount(), 3)
	_, err := local.Export(r.invocation(), r.runtime, r.await, folder.Table)
	must(t, err)
	equal(t, nil, r.errors)
	folder.Now = r.Now
	folder.save(samplePath(codec.Version, name))
}

func (r *running) importFrom(t *testing.T, version int, name string) lane.Moved {
	folder := load(t, samplePath(version, name))
	r.Now = folder.Now
	r.deploy()
	moved, err := local.Import(r.invocation(), r.runtime, r.await, folder.Table, false)
	must(t, err)
	r.handOver()
	return moved
}

func (r *running) results() (bodies []string) {
	for _, m := range r.take(lane.OutputQueue) {
		bodies = append(bodies, m.Body)
	}
	return slices.Sorted(slices.Values(bodies))
}

func firstMinutes(clicks int) (all []string) {
	for _, user := range users {
		all = append(all, fmt.Sprintf(`{"n":%d,"start":%d,"end":%d,"key":%q}`, clicks, zero, zero+60_000, user))
	}
	return all
}

func TestFreezeExports(t *testing.T) {
	if !*freeze {
		t.Skip("needs -freeze")
	}
	r := run(t, timedPipeline(t), newAccount(), 1)
	r.deploy()
	r.clicks(1, 25, 20)
	r.keepTime()
	r.exportAs(t, "exported_timed")

	r = runStreamed(t, newAccount(), 1)
	r.deploy()
	r.lines(2, halfway)
	must(t, r.records(1, 20))
	r.keepTime()
	r.exportAs(t, "exported_streamed")
}

func TestAStackGoesOnFromExportedClocks(t *testing.T) {
	for version := firstTimed; version <= codec.Version; version++ {
		r := run(t, timedPipeline(t), newAccount(), 2)
		r.importFrom(t, version, "exported_timed")
		r.ingest("clicks", click("late", 10))
		r.clicks(25, 28, 70) // the first is a repeat
		r.keepTime()
		if letters := r.letters(); len(letters) != 1 || !strings.Contains(letters[0].Cause, "is late") {
			t.Errorf("the dead letters are %v", letters)
		}
		want := firstMinutes(4)
		for _, user := range users {
			for _, pair := range [][2]int64{{1, 20}, {25, 28}} {
				want = append(want, fmt.Sprintf(`{"data":[%s,%s],"key":%q}`, click(user, pair[0]), click(user, pair[1]), user))
			}
		}
		equal(t, slices.Sorted(slices.Values(want)), r.results())
		equal(t, nil, r.errors)
	}
}

func TestAStackGoesOnFromExportedPositions(t *testing.T) {
	for version := firstStreamed; version <= codec.Version; version++ {
		r := runStreamed(t, newAccount(), 2)
		equal(t, 2, r.importFrom(t, version, "exported_streamed").Positions)
		bookmark, err := r.runtime.Bookmark(r.invocation(), r.runtime.Pipeline.Actor("uploads"), object)
		must(t, err)
		equal(t, halfway, bookmark)

		// Both come again from their start. The first stack has written the object's first two lines.
		r.lines(3, lane.Bookmark{Next: 3, Ended: true})
		must(t, r.records(1, 20, 30, 70))
		r.keepTime()
		r.wait(5 * time.Minute)
		equal(t, slices.Concat([]string{fmt.Sprintf("user,t\nann,%d\n", zero+2000)}, firstMinutes(3)), r.results())
		equal(t, nil, r.errors)
	}
}
