package stage

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/polyp-run/polyp/internal/engine/step"
)

func TestTimelineIsAStableSort(t *testing.T) {
	byStamp := func(a, b step.Message) int { return a.Stamp.Compare(&b.Stamp) }
	for seed := range uint64(12) {
		random, spread := rand.New(rand.NewPCG(seed, 0)), int64(1)<<(seed%12)
		var line timeline
		var model, got, want []step.Message
		for i := 0; i < 300 || len(model) > 0; i++ {
			if i < 300 && (len(model) == 0 || random.IntN(5) < 3) {
				m := step.Message{Event: fmt.Appendf(nil, `{"n":%d}`, i), Stamp: step.Stamp{
					Time: random.Int64N(spread) - spread/2, Rank: uint16(random.IntN(2)), Position: random.Uint64N(2), Path: "ab"[:random.IntN(2)],
				}}
				m.Port, m.Key, m.Origin = fmt.Sprint(i%7), fmt.Sprint(i), step.Origin{File: "f", Line: i}
				line.add(&m)
				model = append(model, m)
				continue
			}
			slices.SortStableFunc(model, byStamp)
			var all []step.Message
			for m := range line.all {
				all = append(all, *m)
			}
			if slices.SortStableFunc(all, byStamp); !reflect.DeepEqual(all, model) || line.firstTime() != model[0].Stamp.Time {
				t.Fatalf("seed %d: it holds %v from %d, want %v", seed, all, line.firstTime(), model)
			}
			if i%2 == 0 && !reflect.DeepEqual(*line.first(), model[0]) {
				t.Fatalf("seed %d: the first is %v, want %v", seed, *line.first(), model[0])
			}
			got, want, model = append(got, step.Message{}), append(want, model[0]), model[1:]
			line.take(&got[len(got)-1])
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: got %v, want %v", seed, got, want)
		}
	}
}
