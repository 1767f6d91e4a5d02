package main

import (
	"context"
	"fmt"
	"time"

	"github.com/polyp-run/polyp/internal/aws/cost/workload"
)

// moves takes so many keys through some numbers of lanes.
func moves(keys int) {
	fmt.Println("\n| Keys | Each holds | Lanes | Table MB | Pauses | Took | Longest wait | Write units | Largest commit, MB | Heap, MB |\n|--:|---|---|--:|--:|--:|--:|--:|--:|--:|")
	for _, m := range []workload.Move{
		{Keys: keys, Lanes: []int{8, 3}, Rate: 100, Whole: true},
		// One lane could not read these keys any faster, since they are more than it can cache.
		{Keys: keys, Lanes: []int{1, 16, 1}, Rate: 10, Whole: true},
		{Keys: keys, Lanes: []int{1, 8, 3, 1}, Rate: 100},
	} {
		holds := map[bool]string{false: "Two aggregates", true: "An event"}[m.Whole]
		for i, run := range must(m.Measure(context.Background())) {
			fmt.Printf("| %d | %s | %d to %d | %.0f | %d | %s | %s | %.0f | %.1f | %.0f |\n", m.Keys, holds, m.Lanes[i], m.Lanes[i+1],
				float64(run.TableBytes)/1e6, run.Pauses, run.Took, run.Wait.Round(time.Second), run.WriteUnits, float64(run.LargestCommit)/1e6, float64(run.Heap)/1e6)
		}
	}
}
