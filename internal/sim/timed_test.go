package sim

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/infra/memory"
	"github.com/polyp-run/polyp/internal/engine/lane"
	"github.com/polyp-run/polyp/internal/engine/local"
	"github.com/polyp-run/polyp/internal/engine/step"
	"github.com/polyp-run/polyp/internal/sim/cloud"
	"github.com/polyp-run/polyp/internal/sim/world"
)

// TestTimedSeeds holds a local run and simulated AWS, under faults and deployments,
// against a model that sorts the events.
func TestTimedSeeds(t *testing.T) {
	all := runSeeds(t, "soak-timed", simulateTimed)
	if t.Failed() || *seedCount < 400 || *tracing {
		return
	}
	wanted := []string{
		"seeds: live", "seeds: of the past", "seeds: with a source that never sends", "seeds: redeployed", "seeds: with counts a minute old",
		"seeds: with a state folder", "seen: result before the end of input", "deploy: more lanes", "deploy: fewer lanes", "deploy: rollback",
	}
	for _, kind := range faultKinds {
		if kind.name != overtaken {
			wanted = append(wanted, "fault: "+kind.name)
		}
	}
	for _, c := range clockless {
		wanted = append(wanted, "stage: "+c[0])
	}
	for _, kind := range timedKinds {
		if kind != "" && kind != "window" {
			wanted = append(wanted, "stage: "+kind)
		}
	}
	for _, w := range []timedWindow{{}, {session: true}, {aggregates: true}, {session: true, aggregates: true}} {
		wanted = append(wanted, "stage: "+w.name())
	}
	requireAll(t, all, append(wanted, resizeCoverage...))
	if outside := all[outsideTheRule]; outside > int(*seedCount)/100 {
		t.Errorf("%d seeds could not be checked", outside)
	}
}

// outsideTheRule counts the seeds in which an event was late because its batch was lost
// twice in a row before the function could say so. docs/time.md states that limit.
const outsideTheRule = "seeds: unchecked, since a batch was lost twice without a sign"

func simulateTimed(seed uint64, trace io.Writer) (counts, string) {
	return guarded(trace, func(r *run) {
		c, d := r.watch.counts, dice{rand.New(rand.NewPCG(seed, 0x74696d65))}
		p := newTimedPlan(d)
		r.plan, r.current, r.saboteur = p.plan, p.first, newSaboteur(p.plan, c)
		r.deploy(seed)
		p.describe(c)
		want := p.expected(r.world.Pipeline)
		early := p.checkLocally(r, want)
		p.checkOnAWS(r, want, early)
	})
}

func (p *timedPlan) describe(c counts) {
	c["seeds: fuse "+p.first.fuse]++
	c[map[bool]string{true: "seeds: live", false: "seeds: of the past"}[p.live]]++
	c["seen: event"] += len(p.sends)
	if len(p.updates) > 0 {
		c["seeds: redeployed"]++
	}
	if slices.ContainsFunc(p.nodes, func(n *timedNode) bool { return n.kind == "input" && n.events == nil }) {
		c["seeds: with a source that never sends"]++
	}
	for _, kind := range p.kinds {
		c["stage: "+kind]++
	}
}

// checkLocally returns how many results each output had before the end of input.
func (p *timedPlan) checkLocally(r *run, want map[string][]dated) (early map[string]int) {
	got := map[string][]string{}
	options := local.Options{
		Start:    world.Epoch.UnixMilli(),
		OnResult: func(result local.Result) { got[result.From] = append(got[result.From], string(result.Event)) },
		OnDead:   func(letter step.DeadLetter) { failf("dead letters: locally, %s: %s", letter.Actor, letter.Cause) },
	}
	if p.oneIn(3) {
		options.Store, options.Random = new(memory.Store), rand.NewChaCha8([32]byte{})
		r.watch.counts["seeds: with a state folder"]++
	}
	loaded := r.world.Pipeline
	engine, err := local.New(context.Background(), loaded, options)
	if must(err); options.Store == nil && len(p.sends)%2 == 0 {
		engine.Divide(3)
	}
	for _, m := range p.sends {
		now := world.Epoch.Add(m.at).UnixMilli()
		must(engine.Feed(now, loaded.Actor(m.input), core.Event(m.body), step.Origin{}))
		if options.Store == nil || !p.oneIn(4) {
			continue
		}
		if must(engine.Commit()); p.oneIn(3) { // the next run may have other lanes
			options.Start, loaded = now, r.load(p.file(version{lanes: p.between(1, 2), fuse: pick(p.dice, fusions...)}))
			engine, err = local.New(context.Background(), loaded, options)
			must(err)
		}
	}
	must(engine.Advance(world.Epoch.Add(limit).UnixMilli()))
	must(engine.Rejoin())
	must(engine.Commit())
	early = map[string]int{}
	for output, results := range got {
		early[output] = len(results)
	}
	if !p.live {
		must(engine.Flush())
		must(engine.Commit())
	}
	for _, output := range slices.Sorted(maps.Keys(want)) {
		var bodies []string
		for _, e := range want[output] {
			bodies = append(bodies, e.body)
		}
		compareResults("locally, "+output, got[output], bodies)
	}
	return early
}

func (p *timedPlan) checkOnAWS(r *run, want map[string][]dated, early map[string]int) {
	w, c := r.world, r.watch.counts
	if w.Cloud.CountLag = pick(p.dice, 0, 20*time.Second, time.Minute); w.Cloud.CountLag == time.Minute {
		c["seeds: with counts a minute old"]++
	}
	strike, observe, lost := w.Fault, w.Observe, lossWatch{}
	w.Observe = func(call *world.Call) {
		lost.observe(call)
		observe(call)
	}
	w.Fault = func(call *world.Call) world.Fault {
		fault := strike(call)
		fault.Skew = min(max(fault.Skew, -2*time.Second), 2*time.Second) // as docs/time.md assumes
		return fault
	}
	for _, m := range p.sends {
		w.SendMessage(m.at, m.input, cloud.Message{Body: m.body})
	}
	r.schedule(p.updates)
	r.scheduleResizes()
	must(w.RunUntilQuiet(limit))
	letters, err := w.DeadLetters()
	if must(err); len(letters) > 0 && lost.twice && strings.Contains(letters[0].Cause, "is late") {
		c[outsideTheRule]++
		return
	} else if len(letters) > 0 {
		failf("dead letters: %s set %s aside: %s", letters[0].Actor, letters[0].Body, letters[0].Cause)
	}
	for _, output := range slices.Sorted(maps.Keys(want)) {
		if n := len(w.Outputs(output)); n != early[output] {
			failf("progress: %s has %d results before the end of input, and locally %d", output, n, early[output])
		}
		c["seen: result before the end of input"] += len(w.Outputs(output))
	}
	if !p.live {
		r.drain()
	}
	for _, output := range slices.Sorted(maps.Keys(want)) {
		got, wanted := map[string][]string{}, map[string][]string{}
		for _, o := range w.Outputs(output) {
			if strings.HasPrefix(o.Group, "polyp-") {
				o.Group = ""
			}
			got[o.Group] = append(got[o.Group], o.Body)
		}
		for _, e := range want[output] {
			wanted[e.key] = append(wanted[e.key], e.body)
		}
		for _, key := range []string{"", "a", "b", "c", "all", "producer"} {
			compareResults(fmt.Sprintf("key %q of %s", key, output), got[key], wanted[key])
		}
		if c["seen: result"] += len(w.Outputs(output)); len(w.Outputs(output)) != len(want[output]) {
			failf("results: %s has some under other keys", output)
		}
	}
}

func compareResults(what string, got, want []string) {
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	if same < max(len(got), len(want)) {
		failf("results: %s, after %d that are right, are\n   %.300q\nand should be\n   %.300q", what, same, got[same:min(same+3, len(got))], want[same:min(same+3, len(want))])
	}
}

// lossWatch notices a source's message that comes for the third time or later, after two
// deliveries in a row in which the function sent nothing.
type lossWatch struct {
	// spoke holds the invocations that have sent something, and heard each message's last delivery to one.
	spoke map[int]bool
	heard map[string]int
	twice bool
}

func (l *lossWatch) observe(c *world.Call) {
	if l.spoke == nil {
		l.spoke, l.heard = map[int]bool{}, map[string]int{}
	}
	if c.Op == world.Send && c.Err == nil && c.Fault.Refuse == nil && c.Fault.Freeze+c.Fault.Slow == 0 {
		l.spoke[c.Invocation] = true
	}
	if batch, ok := c.Input.(*events.SQSEvent); ok && c.Source.Kind == lane.InputQueue {
		for _, m := range batch.Records {
			receives := receivesOf(m)
			l.twice = l.twice || receives-l.heard[m.MessageId] > 2
			if l.spoke[c.Invocation] && receives > 1 {
				l.heard[m.MessageId] = receives
			}
		}
	}
}
