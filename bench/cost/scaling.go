package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"strconv"
	"time"

	"github.com/polyp-run/polyp/internal/aws/cost/workload"
	"github.com/polyp-run/polyp/internal/engine/lane"
)

var (
	peak  = flag.Float64("peak", 50_000, "the events a second to which surge rises")
	hold  = flag.Duration("hold", time.Minute, "how long surge stays at its peak once the backlog is gone")
	least = flag.Float64("least", 1, "the lowest rate of steady")
	most  = flag.Float64("most", 10_000, "the highest rate of steady")
	whole = flag.Bool("whole", false, "have the window of surge and steady hold its events, in place of a count and a sum")
	pack  = flag.Int("pack", 1, "the events in each message of surge and steady")
	slow  = flag.Int("slow", 1, "make each event take this many times as long to compute, so that a lower rate needs lanes")
	trace = flag.Bool("trace", false, "print every tenth second of surge")
)

func scaling(lanes string) workload.Scaling {
	return workload.Scaling{Lanes: lanes, Whole: *whole, Pack: *pack, EventTime: time.Duration(*slow) * 25 * time.Microsecond}
}

// surge has lanes: auto meet a rise from 10 events a second, and a fall.
func surge() {
	s := must(scaling("auto").Surge(context.Background(), 10, *peak, *hold, func(now workload.Sample) {
		if *trace && now.At.Truncate(time.Second)%(10*time.Second) == 0 && now.Rate > 10 {
			log.Printf("%s: %d lanes, %d events wait", now.At.Truncate(time.Second), now.Lanes, now.Backlog)
		}
	}))
	fmt.Printf("\n%d events. At most %d waited, and they were gone %s after the rise. %d waited at the fall. One lane again %s after the fall.\n",
		s.Events, s.Backlog, s.Cleared.Round(time.Second), s.Left, s.Merged.Round(time.Second))
	for _, change := range s.Changes {
		fmt.Printf("%d lanes from %s\n", change.Lanes, change.At.Round(time.Second))
	}
}

// steady compares lanes: auto with the best fixed number at each tenfold rate.
func steady() {
	fmt.Println("\n| Events a second | Lanes of `auto` | $ a million | Best fixed number | $ a million | Ratio |\n|--:|--:|--:|--:|--:|--:|")
	for rate := *least; rate <= *most; rate *= 10 {
		measure := func(s workload.Scaling) workload.Steady {
			span := max(40*time.Second, time.Duration(200_000/max(rate, 100))*time.Second/2)
			run := must(s.Steady(context.Background(), rate, span/2, span))
			log.Printf("%g a second, lanes: %s: %+v", rate, s.Lanes, run)
			return run
		}
		// A shorter wait before a merge gives the same lanes sooner.
		auto := scaling("auto")
		auto.Tuning = lane.DefaultTuning
		auto.Tuning.MergeAfter = time.Minute
		chosen, best := measure(auto), workload.Steady{PerMillion: math.Inf(1)}
		// More lanes share each commit among fewer events, so the search ends when the price has turned.
		for _, lanes := range []int{1, 2, 3, 4, 6, 8, 12, 16} {
			if fixed := measure(scaling(strconv.Itoa(lanes))); fixed.KeepsUp && fixed.PerMillion < best.PerMillion {
				best = fixed
			} else if best.KeepsUp {
				break
			}
		}
		fmt.Printf("| %g | %d | %.3f | %d | %.3f | %.2f |\n", rate, chosen.Lanes, chosen.PerMillion, best.Lanes, best.PerMillion, chosen.PerMillion/best.PerMillion)
	}
}
