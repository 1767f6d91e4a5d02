package sim

import (
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/polyp-run/polyp/internal/engine/lane"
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

func TestDeferredEventsDoNotOvertakeOnesThatCollect(t *testing.T) {
	r, tuning := &run{plan: &plan{}}, lane.DefaultTuning
	tuning.StepBytes = 5000
	var err error
	r.world, err = world.New(r.load(`
fuse: all
lanes: 1
actors:
  - {name: in, type: input}
  - {name: each, type: split, params: {field: items}}
  - {name: all, type: output}
  - {name: moments, type: stats, params: {field: n}}
  - {name: it, type: zscore, params: {field: n, side: both, score: 0}, collect: {stats: moments}}
  - {name: out, type: output, params: {ordered: true}}
links: [{from: in, to: each}, {from: each, to: all}, {from: each, to: moments}, {from: each, to: it}, {from: it, to: out}]`), world.Options{Tuning: tuning})
	must(err)
	defer r.world.Close()
	items := make([]event, 100)
	for n := range items {
		items[n] = event{"n": n}
	}
	r.world.Send(0, "in", event{"items": items}.String())
	must(r.world.Settle(limit))
	var got []float64
	for _, body := range r.world.Results("out") {
		got = append(got, parse([]byte(body)).number("n"))
	}
	if len(got) < 50 || !slices.IsSorted(got) {
		t.Errorf("the results are %v", got)
	}
}

func TestLitterIsRememberedAcrossSeveralLostRaces(t *testing.T) {
	r, tuning := &run{plan: &plan{}}, lane.DefaultTuning
	tuning.HeadBytes = 1
	lost := world.Fault{Err: &types.ConditionalCheckFailedException{}}
	// The first attempt loses its commit after writing pieces. The second loses the
	// roster, which the first seems not to have written, and so writes no piece.
	script := []world.Fault{{Late: time.Minute}, lost, lost}
	var err error
	r.world, err = world.New(r.load(`
actors: [{name: in, type: input}, {name: it, type: tally}, {name: out, type: output}]
links: [{from: in, to: it}, {from: it, to: out}]`), world.Options{Tuning: tuning, Fault: func(c *world.Call) (fault world.Fault) {
		if c.Op == world.PutItem && len(script) > 0 {
			fault, script = script[0], script[1:]
		}
		return fault
	}})
	must(err)
	defer r.world.Close()
	r.world.Send(0, "in", `{}`)
	must(r.world.RunUntilQuiet(limit))
	defer func() {
		if problem := recover(); problem != nil {
			t.Error(problem)
		}
	}()
	r.checkStore(&expectation{}, false)
}

func TestAStrikeIsWithdrawnAfterALostRace(t *testing.T) {
	r, writes := &run{plan: &plan{}}, map[int]int{}
	var err error
	r.world, err = world.New(r.load(`
lanes: 1
actors: [{name: in, type: input, params: {ordered: true}}, {name: it, type: fragile}, {name: out, type: output, params: {ordered: true}}]
links: [{from: in, to: it}, {from: it, to: out}]`), world.Options{
		Fault: func(c *world.Call) world.Fault {
			if c.Op != world.PutItem || c.Function != "fragile" || c.At > 5*time.Minute {
				return world.Fault{}
			}
			// After the first try, each invocation strikes, fails to commit, and loses a race to withdraw.
			switch writes[c.Invocation]++; {
			case len(writes) == 1 || writes[c.Invocation] == 2:
				return world.Fault{Err: world.ErrThrottled}
			case writes[c.Invocation] == 3:
				return world.Fault{Err: &types.ConditionalCheckFailedException{}}
			}
			return world.Fault{}
		},
	})
	must(err)
	defer r.world.Close()
	r.world.Send(0, "in", `{"n":1}`)
	must(r.world.Settle(time.Hour))
	letters, err := r.world.DeadLetters()
	if got := r.world.Results("out"); err != nil || len(letters) != 0 || !slices.Equal(got, []string{`{"n":1}`}) {
		t.Errorf("results %q, dead letters %v, error %v", got, letters, err)
	}
}

func TestABatchIsNotStoredAgainAndAgainWhileNothingCanBeSent(t *testing.T) {
	r := &run{plan: &plan{}}
	var err error
	r.world, err = world.New(r.load(`
fuse: all
lanes: 1
actors: [{name: in, type: input}, {name: it, type: tally}, {name: out, type: output}]
links: [{from: in, to: it}, {from: it, to: out}]`), world.Options{
		Fault: func(c *world.Call) world.Fault {
			if c.Op == world.Send && c.At < time.Hour {
				return world.Fault{Err: world.ErrThrottled}
			}
			return world.Fault{}
		},
	})
	must(err)
	defer r.world.Close()
	r.world.Send(0, "in", `{"n":1}`)
	must(r.world.RunUntil(59 * time.Minute))
	if waiting, err := r.world.Runtime().Backlog(t.Context(), lane.ID{Stage: "it"}); err != nil || waiting != 0 {
		t.Errorf("%d copies are stored, error %v", waiting, err)
	}
	if must(r.world.Settle(time.Hour)); len(r.world.Results("out")) != 1 {
		t.Errorf("results %q", r.world.Results("out"))
	}
}

// This one is still a seed. It needs a frozen send that old code stores just after a handover has moved the lane's inbox.
func TestAFrozenSendDoesNotOvertakeWhatAHandoverMoved(t *testing.T) {
	if _, problem := simulate(36442, nil); problem != "" {
		t.Error(problem)
	}
}
