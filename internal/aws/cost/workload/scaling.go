package workload

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"time"

	"github.com/polyp-run/polyp/internal/aws/cost"
	"github.com/polyp-run/polyp/internal/engine/lane"
	"github.com/polyp-run/polyp/internal/sim/world"
)

// Scaling is C1's events through one count window under fuse: all, with DynamoDB's limit for a partition enforced.
type Scaling struct {
	// Lanes is the file's setting.
	Lanes string
	// Whole has the window hold its events, in place of a count and a sum.
	Whole bool
	// Pack, EventTime and Tuning are those of [cost.Load].
	Pack      int
	EventTime time.Duration
	Tuning    lane.Tuning
}

// Sample is one second of a run.
type Sample struct {
	cost.Moment
	// Rate is that of the events, and Backlog counts those that the window has yet to take.
	Rate           float64
	Backlog, Lanes int
}

// behind reports whether more events wait than three batch windows bring.
func (s Sample) behind() bool { return float64(s.Backlog) > 3*max(s.Rate, 1) }

const scalingWindow = 100

// run has steer give the rate after each sample, or 0 to end the events. It checks that each key's
// results count each of its events once.
func (s Scaling) run(ctx context.Context, steer func(Sample) float64) error {
	holds := ", aggregate: {readings: count(), seq: sum(seq)}"
	if s.Whole {
		holds = ""
	}
	w := Workload{Events: math.MaxInt, Keys: C1.Keys, Window: scalingWindow, ByDevice: true, Source: fmt.Sprintf(`
fuse: all
lanes: %s
actors:
  - {name: in, type: input, params: {clock: arrival}}
  - {name: batch, type: window, params: {method: count, number: %d, partial: true%s}, group: {by: device}}
  - {name: out, type: output}
links: [{from: in, to: batch}, {from: batch, to: out}]`, s.Lanes, scalingWindow, holds)}
	p, err := w.Pipeline()
	if err != nil {
		return err
	}
	var failure error
	rate, sent := 0.0, map[string]tally{}
	_, err = cost.Measure(ctx, p, cost.Load{
		Pack: s.Pack, EventTime: s.EventTime, Tuning: s.Tuning, Throttle: true,
		Events: func(yield func(cost.Event) bool) {
			seq := 0
			for e := range w.Each {
				if !yield(cost.Event{Input: e.Input, Body: e.Body}) {
					return
				}
				sent[e.Group] = tally{sent[e.Group].Readings + 1, sent[e.Group].Seq + seq}
				seq++
			}
		},
		Steer: func(m cost.Moment) float64 {
			sizing, err := m.World.Runtime().Sizing(ctx)
			failure = cmp.Or(failure, err)
			rate = steer(Sample{m, rate, m.Sent - m.Handled["batch"], cmp.Or(sizing.Lanes, p.Lanes)})
			return rate
		},
		Inspect: func(end *world.World) {
			failure = cmp.Or(failure, end.Drain(time.Hour), checkTallies(end.Results("out"), sent))
		},
	})
	return cmp.Or(err, failure)
}

type tally struct{ Readings, Seq int }

func checkTallies(results []string, sent map[string]tally) error {
	got, partial := map[string]tally{}, map[string]bool{}
	for _, text := range results {
		r, err := parseWindow(text)
		if err != nil {
			return err
		}
		if r.Readings != scalingWindow && partial[r.Key] || r.Readings > scalingWindow {
			return fmt.Errorf("a window of key %s has %d readings", r.Key, r.Readings)
		}
		partial[r.Key] = partial[r.Key] || r.Readings < scalingWindow
		got[r.Key] = tally{got[r.Key].Readings + r.Readings, got[r.Key].Seq + r.Seq}
	}
	for key, want := range sent {
		if got[key] != want {
			return fmt.Errorf("the results of key %s come to %+v, and its events to %+v", key, got[key], want)
		}
	}
	return nil
}

type window struct {
	Key string
	tally
	Data []struct{ Seq int }
}

// parseWindow also tallies a result that has its events.
func parseWindow(text string) (w window, err error) {
	err = json.Unmarshal([]byte(text), &w)
	for _, e := range w.Data {
		w.tally = tally{w.Readings + 1, w.Seq + e.Seq}
	}
	return w, err
}

// Surge is what a rise and a fall came to.
type Surge struct {
	// Cleared is the time from the rise until the backlog was gone, and Merged that from the fall until there was one lane.
	Cleared, Merged time.Duration
	// Backlog is the most events that waited, and Left counts those that did when the rate fell.
	Events, Backlog, Left int
	// Changes has the first sample with each number of lanes.
	Changes []Sample
}

// Surge runs at a low rate for a minute, at a high one until the backlog has been gone for a time,
// and at the low one until there is one lane. Trace, if set, sees each second.
func (s Scaling) Surge(ctx context.Context, low, high float64, proof time.Duration, trace func(Sample)) (*Surge, error) {
	const rise, longestHigh, longestFall = time.Minute, 6 * time.Minute, time.Hour
	var fall time.Duration
	surge, gaveUp := &Surge{}, error(nil)
	err := s.run(ctx, func(now Sample) float64 {
		if trace != nil {
			trace(now)
		}
		if n := len(surge.Changes); n == 0 || surge.Changes[n-1].Lanes != now.Lanes {
			surge.Changes = append(surge.Changes, now)
		}
		if surge.Events, surge.Backlog = now.Sent, max(surge.Backlog, now.Backlog); fall == 0 && now.At > rise && now.behind() {
			surge.Cleared = now.At + time.Second - rise
		}
		switch {
		case now.At < rise:
			return low
		case fall == 0 && now.At > rise+longestHigh:
			gaveUp = fmt.Errorf("%d events still wait %s after the rise, in %d lanes", now.Backlog, longestHigh, now.Lanes)
			return 0
		case fall == 0 && now.At < rise+surge.Cleared+proof:
			return high
		case fall == 0:
			fall, surge.Left = now.At, now.Backlog
		case now.At > fall+longestFall:
			gaveUp = fmt.Errorf("there are still %d lanes %s after the fall", now.Lanes, longestFall)
			return 0
		case now.Lanes > 1:
			surge.Merged = now.At + time.Second - fall
		case now.At > fall+surge.Merged+time.Minute:
			return 0
		}
		return low
	})
	return surge, cmp.Or(err, gaveUp)
}

// Steady is what an even rate costs, once the lanes have settled.
type Steady struct {
	Lanes int
	// PerMillion is in dollars, and leaves out what an idle stack costs too.
	PerMillion float64
	KeepsUp    bool
}

// Steady prices a span that follows a warm-up. With several lanes of the stack's own
// choosing, the warm-up lasts until they have outlived the wait for a merge.
func (s Scaling) Steady(ctx context.Context, rate float64, warmUp, span time.Duration) (steady Steady, err error) {
	var first Sample
	var changed time.Duration
	behind := 0.0
	err = s.run(ctx, func(now Sample) float64 {
		if now.Lanes != steady.Lanes {
			steady.Lanes, changed, first, behind = now.Lanes, now.At, Sample{}, 0
		}
		settled := changed + warmUp
		if s.Lanes == "auto" && now.Lanes > 1 {
			settled += cmp.Or(s.Tuning.MergeAfter, lane.DefaultTuning.MergeAfter) + 2*time.Minute
		}
		switch {
		case now.At < settled:
		case first.At == 0:
			first = now
		case now.At < first.At+span:
			if now.behind() {
				behind++
			}
		default:
			prices := cost.ListPrices()
			steady.PerMillion = (prices.Of(now.Spent) - prices.Of(first.Spent)) * 1e6 / float64(now.Sent-first.Sent)
			steady.KeepsUp = behind < span.Seconds()/2 || !now.behind()
			return 0
		}
		return rate
	})
	return steady, err
}
