package scenarios

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/polyp-run/polyp/internal/aws/stack"
	"github.com/polyp-run/polyp/internal/engine/lane"
	"github.com/polyp-run/polyp/internal/sim/world"
)

// startStepping has a few keys fill a step of a move.
func startStepping(t *testing.T, source string) *run {
	tuning := lane.DefaultTuning
	tuning.MoveBytes = 400
	return start(t, source, world.Options{Tuning: tuning, Observe: func(*world.Call) {}})
}

func (r *run) isMoving() bool {
	moving, err := r.Runtime().Moving(r.t.Context())
	must(r.t, err)
	return moving
}

// oddKeys are stored in each way that there is: as they are, under a hash, and looking like a subkey's slot or a number.
func oddKeys() (keys []string) {
	for i := range 6 {
		long := strings.Repeat("x", 20*i)
		keys = append(keys, fmt.Sprint("k", i), fmt.Sprint(i, ":k"), fmt.Sprint(i, ".0"), long+"a", long+"b", fmt.Sprint(i, long))
	}
	return keys
}

func TestEachKeyIsFoundBetweenTheStepsOfAMove(t *testing.T) {
	const unique = "once, type: dedupe, params: {field: value, within: 1d}, group: {by: k}"
	for _, settings := range []string{"", "fuse: all\n"} {
		inLanes := func(n int) string { return fmt.Sprintf("%slanes: %d\n%s", settings, n, line(unique, tallyByKey)) }
		r, rounds := startStepping(t, inLanes(1)), 0
		var want []string
		// Each round has a repeat of the first, and one more new value for one key.
		playRound := func() {
			for i, key := range oddKeys() {
				if r.send(event(key, 0)); rounds == 0 {
					want = append(want, total(key, 1, 0))
				} else if i == rounds%len(oddKeys()) {
					r.send(event(key, rounds))
					n := (rounds-1)/len(oddKeys()) + 1
					want = append(want, total(key, n+1, n*rounds-len(oddKeys())*n*(n-1)/2))
				}
			}
			rounds++
			r.wait(3 * time.Minute)
		}
		playRound()
		// The second deploy comes before the first has moved all keys.
		r.deploy(inLanes(4))
		playRound()
		for _, lanes := range []int{3, 1} {
			equal(t, "moving before a deploy", r.isMoving(), lanes == 3)
			r.deploy(inLanes(lanes))
			for playRound(); r.isMoving() && rounds < 100; {
				playRound()
			}
			ids, err := r.Runtime().LanesOf(t.Context(), "it")
			must(t, err)
			equal(t, "lanes", len(ids), lanes)
		}
		playRound()
		r.expectAnyOrder(want...)
		r.expectDead()
	}
}

func TestAStepReadsOnlyItsOwnKeys(t *testing.T) {
	tuning := lane.DefaultTuning
	tuning.MoveBytes, tuning.Shape.NodeWeight, tuning.CacheBytes = 2<<10, 4<<10, 32<<10
	read := map[int]int{}
	for _, keys := range []int{1000, 8000} {
		r := start(t, "lanes: 2\n"+line(tallyByKey), world.Options{Tuning: tuning, Observe: func(*world.Call) {}})
		var body strings.Builder
		for i := range keys {
			fmt.Fprintln(&body, event(fmt.Sprintf("%08x", uint32(i)*0x9e3779b9), i))
		}
		r.send(body.String())
		must(t, r.RunUntilQuiet(day))
		r.deploy("lanes: 3\n" + line(tallyByKey))
		r.wait(30 * time.Second)
		r.Observe = func(c *world.Call) {
			if c.Function == stack.TimerHandler && c.Op == world.BatchGetItem {
				read[keys] += c.Usage.Bytes
			}
		}
		r.wait(time.Minute)
		equal(t, "moving", r.isMoving(), true)
	}
	if read[1000] == 0 || read[8000] > 3*read[1000] {
		t.Errorf("the bytes that one step read, by the number of keys: %v", read)
	}
}

func TestABackupInTheMiddleOfAMoveRestoresToAStackInTheMiddleOfAnother(t *testing.T) {
	moving := func(to int) *run {
		r := startStepping(t, "lanes: 2\n"+line(windowOf(2)))
		for _, key := range oddKeys() {
			r.send(event(key, to))
		}
		r.play()
		r.deploy(fmt.Sprintf("lanes: %d\n%s", to, line(windowOf(2))))
		r.wait(2 * time.Minute)
		equal(t, "moving", r.isMoving(), true)
		return r
	}
	folder, moved, _ := moving(3).export(0)
	equal(t, "keys", moved.Keys, len(oddKeys()))

	r := moving(5)
	must(t, r.operator(0).take(folder, true))
	var want []string
	for _, key := range oddKeys() {
		r.send(event(key, 1))
		want = append(want, window(key, event(key, 3), event(key, 1)))
	}
	r.play()
	r.expectAnyOrder(want...)
}
