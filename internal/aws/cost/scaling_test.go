package cost_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/polyp-run/polyp/internal/aws/cost"
	"github.com/polyp-run/polyp/internal/aws/cost/workload"
)

// This is the surge of make bench-cost with a 500th of its events, each 500 times as slow.
func TestAutoClearsASurgeAndReturnsToOneLane(t *testing.T) {
	t.Parallel()
	s := workload.Scaling{Lanes: "auto", EventTime: 500 * 25 * time.Microsecond}
	surge, err := s.Surge(t.Context(), 1, 100, 20*time.Second, nil)
	must(t, err)
	if len(surge.Changes) < 3 || len(surge.Changes) > 6 || surge.Cleared > 5*time.Minute || surge.Merged > 20*time.Minute {
		t.Errorf("the lanes changed %d times; the backlog took %s, and the merge %s", len(surge.Changes)-1, surge.Cleared, surge.Merged)
	}
}

func TestAutoCostsLittleMoreThanOneLaneThatKeepsUp(t *testing.T) {
	t.Parallel()
	for _, rate := range []float64{1, 100} {
		auto, err := workload.Scaling{Lanes: "auto"}.Steady(t.Context(), rate, 30*time.Second, time.Minute)
		must(t, err)
		fixed, err := workload.Scaling{Lanes: "1"}.Steady(t.Context(), rate, 30*time.Second, time.Minute)
		must(t, err)
		if !auto.KeepsUp || auto.Lanes != 1 || auto.PerMillion <= 0 || auto.PerMillion > 1.25*fixed.PerMillion {
			t.Errorf("at %v a second auto comes to %+v, and one lane to %+v", rate, auto, fixed)
		}
	}
}

// heldWhole asks about C1 in one stage.
func heldWhole(t *testing.T, lanes string, keys int, rate float64) cost.Question {
	t.Helper()
	w := shortened(workload.C1, 4000, keys)
	p := load(t, "fuse: all\nlanes: "+lanes+strings.Replace(w.Source, "clock: arrival", "clock: arrival, batchSize: 500", 1))
	return cost.Question{Pipeline: p, Sample: slices.Collect(w.Each), Rate: rate, Events: w.Events, Pack: 10, Prices: cost.ListPrices()}
}

func TestWarningsNameTheLimitAndWhatHelps(t *testing.T) {
	for _, c := range []struct {
		name, lanes string
		keys        int
		rate        float64
		want        string
	}{
		{"one key", "8", 1, 50_000, `The key "d000" has 100% of its events`},
		{"one key with auto", "auto", 1, 50_000, `The key "d000" has 100% of its events`},
		{"many keys with auto", "auto", 1000, 50_000, ""},
		{"one slow key", "8", 1, 1000, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			e, err := heldWhole(t, c.lanes, c.keys, c.rate).Answer(t.Context())
			must(t, err)
			if got := strings.Join(e.Warnings, "\n"); !strings.Contains(got, c.want) || c.want == "" && got != "" {
				t.Errorf("the warnings are %q, and should have %q", got, c.want)
			}
			if splits := c.lanes == "auto" && c.keys > 1; splits != (e.Lanes > 1) {
				t.Errorf("it prices %d lanes", e.Lanes)
			}
		})
	}
}

func TestOneMessageGroupOrPartitionKeyHasALimit(t *testing.T) {
	for input, want := range map[string]string{
		"ordered: true": "One message group of in would have 5,000 messages a second",
		`stream: "arn:aws:kinesis:us-east-1:123456789012:stream/s"`: "One partition key of in would have 5,000 records a second",
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			w := shortened(workload.Windows("", input, "", 100), 1000, 1)
			q := cost.Question{Pipeline: load(t, "fuse: all\nlanes: 1"+w.Source), Sample: slices.Collect(w.Each), Rate: 5000, Events: w.Events, Prices: cost.ListPrices()}
			e, err := q.Answer(t.Context())
			must(t, err)
			if len(e.Warnings) == 0 || !strings.HasPrefix(e.Warnings[0], want) {
				t.Errorf("the warnings are %q", e.Warnings)
			}
		})
	}
}
