package actors_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The panes grow large enough to keep their buckets open, and follow each other at one place.
func TestLargePanesCountRepeatedValuesOnce(t *testing.T) {
	const size = 4000
	lane := aggregateTrial{}.lane(t, fmt.Sprintf("method: all, until: count() == %d, aggregate: {all: countDistinct(i), some: countDistinct(i) where ok}", size))
	random := rand.New(rand.NewPCG(1, 2))
	var want []string
	for range 3 {
		all, some := map[int]bool{}, map[int]bool{}
		for range size {
			i, ok := 1_000_000+random.IntN(1500), random.IntN(4) == 0
			if all[i] = true; ok {
				some[i] = true
			}
			if lane.send("in", "in", "", fmt.Sprintf(`{"i":%d,"ok":%t}`, i, ok)); len(want) > 0 && random.IntN(300/len(want)) == 0 {
				lane.restart()
			}
		}
		want = append(want, fmt.Sprintf(`out {"all":%d,"some":%d}`, len(all), len(some)))
	}
	if diff := cmp.Diff(want, lane.take()[""]); diff != "" {
		t.Error(diff)
	}
}
