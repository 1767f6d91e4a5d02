package sim

import (
	"slices"
	"testing"
	"time"

	"github.com/polyp-run/polyp/internal/core/lane"
	"github.com/polyp-run/polyp/internal/sim/world"
)

// Faults that seeds have found, kept apart because a seed's meaning changes with the code.

func TestKillerInALaterStepOfItsBatchIsSetAside(t *testing.T) {
	r, tuning := &run{plan: &plan{flaw: dies}}, lane.DefaultTuning
	tuning.StepBytes = 1
	var err error
	r.world, err = world.New(r.load(`
lanes: 1
actors: [{name: in, type: input, params: {ordered: true}}, {name: it, type: fragile}, {name: out, type: output, params: {ordered: true}}]
links: [{from: in, to: it}, {from: it, to: out}]`), world.Options{
		Tuning: tuning,
		// All three packets are waiting by the time that the lane takes a batch.
		Fault: world.Nth(1, func(c *world.Call) bool { return c.Op == world.Invoke && c.Function == "fragile" }, world.Fault{Err: world.ErrThrottled}),
	})
	must(err)
	defer r.world.Close()
	r.world.Send(0, "in", `{"n":1}`, `{"flawed":true}`, `{"n":3}`)
	if err := r.world.Settle(3 * time.Hour); err != nil {
		t.Fatal(err)
	}
	letters, err := r.world.DeadLetters()
	if got := r.world.Results("out"); err != nil || len(letters) != 1 || !slices.Equal(got, []string{`{"n":1}`, `{"n":3}`}) {
		t.Errorf("results %q, dead letters %v, error %v", got, letters, err)
	}
}
