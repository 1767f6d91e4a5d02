package main

import (
	"context"
	"fmt"
	"time"

	"github.com/polyp-run/polyp/internal/aws/cost/workload"
)

// moves takes so many keys through some numbers of lanes.
func moves(keys int, lanes []int) {
	fmt.Println("\n| Keys | Each holds | Lanes | Table MB | Pauses | Took | Longest wait | Write units | Largest commit, MB | Heap, MB |\n|--:|---|---|--:|--:|--:|--:|--:|--:|--:|")
	for _, holds := range []string{"Two aggregates", "An event"} {
		if *whole && holds != "An event" {
			continue
		}
		m := workload.Move{Keys: keys, Lanes: lanes, Rate: max(keys/10_000, 1), Whole: holds == "An event"}
		for i, run := range must(m.Measure(context.Background())) {
			fmt.Printf("| %d | %s | %d to %d | %.0f | %d | %s | %s | %.0f | %.1f | %.0f |\n", m.Keys, holds, m.Lanes[i], m.Lanes[i+1],
				float64(run.TableBytes)/1e6, run.Pauses, run.Took, run.Wait.Round(time.Second), run.WriteUnits, float64(run.LargestCommit)/1e6, float64(run.Heap)/1e6)
		}
	}
}
