package sim

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/catalog"
	"github.com/polyp-run/polyp/internal/engine/lane"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/tree"
	"github.com/polyp-run/polyp/internal/sim/cloud"
	"github.com/polyp-run/polyp/internal/sim/world"
)

// limit is how long any one phase of a run may take on the simulated clock.
const limit = 5 * 24 * time.Hour

// counts says how often each thing happened.
type counts map[string]int

// run is one seed's.
type run struct {
	*plan
	world             *world.World
	saboteur          *saboteur
	watch             *watch
	vandal            vandal
	stall             stall
	resizer           resizer
	stepper           stepper
	mended, deploying bool
	// current is the version of the latest update, which began at rolledAt. Previous was in force before it.
	current, previous version
	rolledAt          time.Duration
}

// simulate runs one seed, and returns what was wrong, or "". Trace may be nil.
func simulate(seed uint64, trace io.Writer) (counts, string) {
	return guarded(trace, func(r *run) { r.playSeed(seed) })
}

// guarded makes a problem of a run's failure or panic.
func guarded(trace io.Writer, play func(*run)) (c counts, problem string) {
	c = counts{}
	r := &run{watch: &watch{bodies: map[string]string{}, callIDs: map[string]string{}, counts: c, trace: trace}}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			r.watch.notef("%s", cause)
		default:
			r.watch.notef("panic: %v\n%s", cause, debug.Stack())
		}
		problem = r.watch.problem
		if r.world != nil {
			r.world.Close()
		}
	}()
	play(r)
	return c, ""
}

func (r *run) playSeed(seed uint64) {
	c, d := r.watch.counts, dice{rand.New(rand.NewPCG(seed, 0x706f6c7970))}
	r.plan = newPlan(d)
	r.saboteur = newSaboteur(r.plan, c)
	r.vandal = vandal{budget: d.between(1, 3), bodies: map[string]string{}, corrupt: map[string]string{}}
	r.current, r.watch.gaps = r.first, r.damage == gapFilled || r.damage == gapLeft
	r.deploy(seed)
	r.describe(c)
	r.play()
	for _, name := range withEachFusion {
		if c[name] > 0 {
			c[withFusion(name, r.first.fuse)]++
		}
	}
}

func (r *run) deploy(seed uint64, adjustments ...func(*world.Options)) {
	file, tuning := r.file(r.first), r.tuning()
	if r.watch.trace != nil {
		fmt.Fprintf(r.watch.trace, "%s\npatient: %t, flaw: %q, damage: %q, tuning: %+v\n", file, r.patient, r.flaw, r.damage, tuning)
		for _, m := range r.sends {
			fmt.Fprintf(r.watch.trace, "%-16s %s %s %.200s\n", m.at, m.input, m.group, m.body)
		}
	}
	options := world.Options{
		Seed: seed, Tuning: tuning, TickEvery: tickPeriodOf(seed), Shuffle: !r.oneIn(4),
		Latency: func(*world.Call) time.Duration { return r.within(time.Millisecond, 10*time.Millisecond) },
		Fault: func(c *world.Call) world.Fault {
			if r.vandalise(c); r.stall.holdsUp(c) {
				return world.Fault{Err: world.ErrThrottled}
			}
			return r.saboteur.strike(c)
		},
		Observe: func(c *world.Call) {
			r.watch.observe(c)
			r.watchResizes(c)
			r.watchSteps(c)
		},
		Report: r.watch.report,
	}
	for _, adjust := range adjustments {
		adjust(&options)
	}
	var err error
	r.world, err = world.New(r.load(file), options)
	must(err)
}

// tickPeriodOf is mostly longer than the default, which makes a seed quicker.
func tickPeriodOf(seed uint64) time.Duration {
	if seed%10 == 0 {
		return 0
	}
	return 28 * time.Second
}

// load loads a pipeline whose actors know of the run.
func (r *run) load(file string) *pipeline.Pipeline {
	// The model knows what is late in a chain of windows with timestamps of their own, which a stack may still run.
	p, err := pipeline.Load([]byte(file), pipeline.Options{Builtins: catalog.Builtins(), Custom: testTypes, Mode: core.ModeLambda, Deployed: true})
	must(err)
	for _, actor := range p.Actors {
		fresh := actor.New
		actor.New = func() core.Actor {
			instance := fresh()
			if a, ok := instance.(interface{ join(*run) }); ok {
				a.join(r)
			}
			return instance
		}
	}
	return p
}

// tuning is mostly so small that a few events spill, split, merge and span commits.
func (r *run) tuning() lane.Tuning {
	t := lane.DefaultTuning
	// Here a packet may be held up for hours, and must keep its place even so.
	t.MostLanes, t.SplitAfter, t.MergeAfter = mostLanes, pick(r.dice, 0, t.SplitAfter), pick(r.dice, 0, time.Minute, t.MergeAfter)
	// A deploy may cut a step short, and outside calls are then promised no order.
	if r.hasHandovers() && (len(r.updates) < 2 || !slices.Contains(r.kinds, outsideCall.name)) {
		t.MoveBytes, t.MoveEvery = pick(r.dice, 1, 1, 300, 3000, t.MoveBytes), pick(r.dice, 0, 3*time.Second, t.MoveEvery)
	}
	if t.Remember, t.Patience = remember, limit; r.oneIn(6) {
		return t
	}
	d := r.dice
	t.Shape = tree.Shape{NodeWeight: pick(d, 600, 2000, 1<<20), Fanout: pick(d, 2, 3, 32), Tier: pick(d, 2, 3, 8), Budget: pick(d, 1000, 8<<20)}
	t.CacheBytes, t.HeadBytes = pick(d, 2000, 1<<20, 1<<20), pick(d, 150, 400, 900)
	t.StepBytes, t.PacketBytes, t.SendChunk = pick(d, 1, 2000, 2000, 8<<20, 8<<20, 8<<20), pick(d, 1, 500, 512<<10, 512<<10), pick(d, 1, 4, 4, 500, 500, 500)
	t.TidyAfter, t.TrustAfter = pick(d, 2*time.Minute, 14*time.Minute), pick(d, 0, 1, 16)
	return t
}

func (r *run) describe(c counts) {
	c["seeds: fuse "+r.first.fuse]++
	if isDirect(r.world.Pipeline) {
		c["seeds: with a direct stage"]++
	}
	if len(r.updates) > 0 {
		c["seeds: redeployed"]++
	}
	c[map[bool]string{true: "seeds: left to their timers", false: "seeds: drained"}[r.patient]]++
	c["seen: event"] += len(r.sends)
	if r.world.Shuffle {
		c["fault: standard queues reordered (seeds)"]++
	}
	if r.flaw != "" {
		c["fault: actor that "+string(r.flaw)+" (seeds)"]++
	}
	for _, kind := range r.kinds {
		c["stage: "+kind]++
	}
}

func isDirect(p *pipeline.Pipeline) bool {
	return slices.ContainsFunc(p.Stages, func(s *pipeline.Stage) bool { return s.Direct })
}

func (r *run) play() {
	w := r.world
	for _, m := range r.sends {
		w.SendMessage(m.at, m.input, cloud.Message{Group: m.group, Body: m.body})
	}
	r.schedule(r.updates)
	r.scheduleResizes()
	must(w.Settle(limit))
	r.mended = true
	if r.flaw != "" || r.oneIn(4) {
		r.settleLetters(lane.Redrive, func(l lane.Letter) bool {
			return l.Port != "" && !strings.HasPrefix(l.Actor, "ask") && !strings.HasPrefix(l.Actor, "alarm") && !ofBranch(l.Actor)
		})
	}
	if r.patient {
		must(w.RunUntilQuiet(limit))
	} else {
		r.drain()
	}
	if r.damage == gapLeft {
		r.skipGaps()
	}
	x := r.checkResults()
	tidy := r.patient && !r.saboteur.outlivedLambda()
	if tidy {
		r.checkStore(x, false)
	}
	if !tidy || r.oneIn(4) {
		r.flushAgain(x)
	}
}

// flushAgain checks that a flush without faults leaves no garbage, and changes nothing else.
func (r *run) flushAgain(x *expectation) {
	w := r.world
	if r.vandal.budget = 0; r.oneIn(3) {
		r.settleLetters(lane.Discard, func(lane.Letter) bool { return true })
		x.letters, r.vandal.corrupt = nil, map[string]string{}
		r.checkLetters(x)
	}
	if w.Fault = nil; r.outlastsFlush {
		must(w.RunUntil(w.Now() + time.Hour))
	}
	r.awaitOneLane()
	must(w.Drain(limit))
	r.flushOtherLanes()
	r.checkStore(x, true)
	for _, s := range r.streams {
		if len(w.Outputs(s.output)) != len(s.seen) {
			failf("results: %s gave more after the end", s.from)
		}
	}
}

// flushOtherLanes tidies the lanes that earlier deployments have left, which a drain passes over.
func (r *run) flushOtherLanes() {
	w := r.world
	ids, err := w.Runtime().Lanes(context.Background())
	must(err)
	must(w.Command(limit, lane.Command{Kind: lane.Flush}, slices.DeleteFunc(ids, func(id lane.ID) bool {
		s := w.Pipeline.Stage(id.Stage)
		return s != nil && id.Number < s.Lanes
	})...))
	must(w.Settle(limit))
}

// settleLetters gives a command for dead letters, at times twice over.
func (r *run) settleLetters(kind lane.CommandKind, chosen func(lane.Letter) bool) {
	letters, err := r.world.DeadLetters()
	must(err)
	letters = slices.DeleteFunc(letters, func(l lane.Letter) bool { return !chosen(l) })
	r.watch.counts["seen: dead letter redriven or discarded"] += len(letters)
	// An update can leave the letters of one key in two lanes. They go back in the order of their events.
	inTurn := kind == lane.Redrive && r.hasHandovers()
	if inTurn {
		slices.SortStableFunc(letters, func(a, b lane.Letter) int {
			return cmp.Compare(gjson.GetBytes(a.Body, "n").Int(), gjson.GetBytes(b.Body, "n").Int())
		})
	}
	for len(letters) > 0 {
		id, command := letters[0].Lane, lane.Command{Kind: kind}
		for ; len(letters) > 0 && letters[0].Lane == id; letters = letters[1:] {
			command.Letters = append(command.Letters, letters[0].Number)
		}
		must(r.world.Command(limit, command, slices.Repeat([]lane.ID{id}, r.between(1, 2))...))
		if inTurn {
			must(r.world.Settle(limit))
		}
	}
	must(r.world.Settle(limit))
}

func (r *run) checkResults() *expectation {
	for _, s := range r.streams {
		for _, body := range r.world.Results(s.output) {
			var e event
			must(json.Unmarshal([]byte(body), &e))
			s.seen = append(s.seen, e)
		}
		r.watch.counts["seen: result"] += len(s.seen)
		// A handover sends what it finds in an outbox, even if the lane's function is still doing so.
		if r.saboteur.rarity == 0 && r.flaw == "" && !r.hasHandovers() && !slices.Contains(r.kinds, poisonTimer.name) && len(r.world.Deliveries(s.output)) != len(s.seen) {
			failf("resend: %s repeated a result without a fault", s.from)
		}
	}
	x := &expectation{letters: r.broken, held: map[string]int{}}
	for _, s := range r.stages {
		s.run(x)
	}
	for _, s := range r.streams {
		if s.output != "" {
			s.check()
		}
	}
	for _, body := range r.vandal.corrupt {
		x.letters = append(x.letters, "a lane "+body)
	}
	r.checkBranch(r.checkLetters(x))
	return x
}

// checkLetters returns all dead letters, and leaves those of a branch for checkBranch.
func (r *run) checkLetters(x *expectation) []lane.Letter {
	letters, err := r.world.DeadLetters()
	must(err)
	var got []string
	for _, letter := range letters {
		var e event
		switch body := string(letter.Body); {
		case isCorrupt(letter):
			got = append(got, "a lane "+body)
		case ofBranch(letter.Actor):
		case json.Unmarshal(letter.Body, &e) != nil:
			got = append(got, firstName(letter.Actor)+" "+body)
		default:
			got = append(got, firstName(letter.Actor)+" "+e.String())
		}
		if letter.Cause == "" {
			failf("dead letters: one of %s has no cause", letter.Actor)
		}
	}
	slices.Sort(got)
	if want := slices.Sorted(slices.Values(x.letters)); !slices.Equal(got, want) {
		failf("dead letters: there are\n   %.300q\nand should be\n   %.300q", got, want)
	}
	if lost := r.world.Undelivered(true).Len() + r.world.Undelivered(false).Len(); lost > 0 {
		failf("progress: the queues gave up on %d messages", lost)
	}
	return letters
}
