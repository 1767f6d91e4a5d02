package sim

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var (
	seedCount   = flag.Uint64("seeds", 400, "how many seeds to run")
	firstSeed   = flag.Uint64("from", 1, "the first seed")
	maxFailures = flag.Uint64("failures", 3, "how many seeds may fail before the run stops")
	tracing     = flag.Bool("calls", false, "print the first seed's pipeline, events and calls")
)

func TestSeeds(t *testing.T) {
	if all := runSeeds(t, "soak", simulate); !t.Failed() && !*tracing && *seedCount >= 400 {
		checkCoverage(t, all)
	}
}

// runSeeds runs those that the flags ask for. Target is the one of make that does.
func runSeeds(t *testing.T, target string, simulate func(uint64, io.Writer) (counts, string)) counts {
	if *tracing {
		if _, problem := simulate(*firstSeed, os.Stdout); problem != "" {
			t.Fatal(problem)
		}
		return nil
	}
	// A seed's heap is tiny, so the default pace would collect all the time.
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	var (
		next, failures atomic.Uint64
		workers        sync.WaitGroup
		lock           sync.Mutex
	)
	all, began := counts{}, time.Now()
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := next.Add(1); n <= *seedCount && failures.Load() < *maxFailures; n = next.Add(1) {
				seed := *firstSeed + n - 1
				c, problem := simulate(seed, nil)
				if problem != "" {
					failures.Add(1)
					t.Errorf("seed %d fails: %s\nreplay it with: make %s FROM=%[1]d TRACE=1", seed, problem, target)
				}
				lock.Lock()
				for name, count := range c {
					all[name] += count
				}
				lock.Unlock()
			}
		})
	}
	workers.Wait()
	if t.Failed() {
		return nil
	}
	var summary strings.Builder
	for _, name := range slices.Sorted(maps.Keys(all)) {
		fmt.Fprintf(&summary, "%10d  %s\n", all[name], name)
	}
	t.Logf("%d seeds from %d passed in %s on %d cores\n%s", *seedCount, *firstSeed, time.Since(began).Round(time.Millisecond), runtime.GOMAXPROCS(0), &summary)
	return all
}

// withEachFusion names what is also counted, in seeds, by the value of fuse that was first deployed.
var withEachFusion = []string{
	oldCode, "deploy: staggered", "deploy: rollback", "deploy: more lanes", "deploy: fewer lanes", "deploy: branch added", "deploy: branch removed",
	"fault: " + string(strayCopy), "fault: " + string(gapFilled), "fault: " + string(gapLeft),
	"stage: join with a 0 pattern", "stage: " + poisonTimer.name,
}

func withFusion(name, fuse string) string { return "with fuse " + fuse + ": " + name }

// checkCoverage keeps the simulator from passing because it has stopped trying something.
func checkCoverage(t *testing.T, all counts) {
	wanted := []string{
		"seen: resend", "seen: lost race", "seen: repeat recognised", "seen: dead letter redriven or discarded",
		"seen: gap parked", "seen: gap skipped", "seeds: with a direct stage",
		"deploy: staggered", "deploy: abandoned", "deploy: rollback", "deploy: back to the version before", "deploy: during a handover",
		oldCode, "deploy: more lanes", "deploy: fewer lanes", "deploy: to or from a direct stage",
		"deploy: branch added", "deploy: branch removed", "deploy: branch replaced",
	}
	for _, from := range fusions {
		wanted = append(wanted, "seeds: fuse "+from)
		for _, name := range withEachFusion {
			if *seedCount >= 2000 { // the rarest comes in about one seed of 300
				wanted = append(wanted, withFusion(name, from))
			}
		}
		for _, to := range fusions {
			if to != from {
				wanted = append(wanted, "deploy: fuse from "+from+" to "+to)
			}
		}
	}
	if *seedCount >= 2000 {
		wanted = append(wanted, duringAMove, unorderedSplit, deployCutsResize, deployMidway)
	}
	for _, f := range flaws {
		wanted = append(wanted, "fault: actor that "+string(f)+" (seeds)", "fault: timer that "+string(f))
	}
	for _, d := range damages {
		wanted = append(wanted, "fault: "+string(d))
	}
	for _, kind := range faultKinds {
		wanted = append(wanted, "fault: "+kind.name)
	}
	for _, kind := range stageKinds {
		wanted = append(wanted, "stage: "+kind.name)
	}
	requireAll(t, all, slices.Concat(wanted, resizeCoverage, []string{recutSeen, eventBetweenSteps}))
}

func requireAll(t *testing.T, all counts, wanted []string) {
	for _, name := range wanted {
		if all[name] == 0 {
			t.Errorf("no seed had %q", name)
		}
	}
}

func TestASeedRepeatsExactly(t *testing.T) {
	for name, simulate := range map[string]func(uint64, io.Writer) (counts, string){"seed": simulate, "stream seed": simulateStreams} {
		for seed := range uint64(10) {
			var first, second bytes.Buffer
			simulate(seed, &first)
			if simulate(seed, &second); !bytes.Equal(first.Bytes(), second.Bytes()) {
				t.Errorf("%s %d made other calls the second time", name, seed)
			}
		}
	}
}
