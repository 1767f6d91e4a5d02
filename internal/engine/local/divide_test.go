package local_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/catalog"
	"github.com/polyp-run/polyp/internal/engine/local"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/step"
)

// around puts some actors and links between an input, whose map takes off the padding, and two outputs.
func around(t *testing.T, actors, links string) *pipeline.Pipeline {
	t.Helper()
	p, err := pipeline.Load([]byte(`
actors: [
  {name: in, type: input, params: {timestamp: t, lateness: 1s}},
  {name: lean, type: map, params: {keep: [id, v]}},
  `+actors+`,
  {name: out, type: output}]
links: [{from: in, to: lean}, `+links+`]`), pipeline.Options{Builtins: catalog.Builtins()})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// jumbled has many events of one time, a busy key, silences, and some events that are late or fail.
// The padding makes for many rounds.
func jumbled(seed uint64) (events []core.Event) {
	random, now := rand.New(rand.NewPCG(seed, 0)), int64(1700000000000)
	for range 4000 {
		if now += 50 * int64(random.IntN(2)); random.IntN(500) == 0 {
			now += 20_000
		}
		id, v := random.IntN(1+random.IntN(2)*40), fmt.Sprint(random.IntN(9))
		if random.IntN(100) == 0 {
			v = `"text"`
		}
		events = append(events, fmt.Appendf(nil, `{"id":%d,"v":%s,"t":%d,"pad":"%s"}`, id, v, now-50*int64(random.IntN(23)), strings.Repeat("x", 2000)))
	}
	return events
}

type transcript struct {
	results []string
	// dead has each actor's letters.
	dead map[string][]string
	held []local.Held
	// lag counts the results that came with Rejoin.
	lag int
}

func transcribe(t *testing.T, p *pipeline.Pipeline, events []core.Event, goroutines int, flush bool) transcript {
	t.Helper()
	got := transcript{dead: map[string][]string{}}
	e, err := local.New(t.Context(), p, local.Options{
		OnResult: func(r local.Result) { got.results = append(got.results, r.From+string(r.Event)) },
		OnDead:   func(l step.DeadLetter) { got.dead[l.Actor] = append(got.dead[l.Actor], fmt.Sprint(l.Origin, l.Cause)) },
	})
	if err != nil {
		t.Fatal(err)
	}
	if goroutines > 0 {
		e.Divide(goroutines)
	}
	for i, event := range events {
		err = errors.Join(err, e.Feed(0, p.Actor("in"), event, step.Origin{Line: i + 1}))
	}
	before := len(got.results)
	err = errors.Join(err, e.Rejoin())
	if got.lag = len(got.results) - before; flush {
		err = errors.Join(err, e.Flush())
	}
	held, heldErr := e.Held()
	if got.held, err = held, errors.Join(err, heldErr); err != nil {
		t.Fatal(err)
	}
	return got
}

func TestDividingKeysChangesNoResult(t *testing.T) {
	t.Parallel()
	const keyed, through = `{name: keyed, group: {by: id}, type: `, `{from: lean, to: keyed}, {from: keyed, to: out}`
	const running = keyed + `window, params: {method: time, number: 10s, emit: 1s, aggregate: {n: countDistinct(v), sum: sum(v), last: last(v)}}}`
	for _, c := range []struct {
		name, actors, links string
		whole               bool
	}{
		{name: "running", actors: running, links: through},
		{name: "on change", actors: keyed + `window, params: {method: time, number: 2s, emit: change, aggregate: {max: max(v)}}}`, links: through},
		{name: "empty", actors: keyed + `window, params: {method: time, number: 1s, empty: true, emit: change, aggregate: {sum: sum(v)}}}`, links: through},
		{name: "count", actors: keyed + `window, forget: 5s, params: {method: count, number: 3}}`, links: through},
		{name: "pattern", actors: keyed + `pattern, params: {within: 2s, steps: [{name: a, where: v < 4}, {name: b, where: v > 4}]}}`, links: through},
		{name: "dedupe", actors: keyed + `dedupe, params: {field: v, within: 1s}}`, links: through},
		{name: "timeout", actors: keyed + `stats, params: {field: v, emit: true}, timeout: {mode: continue, duration: 3s}}`, links: through},
		{name: "ungrouped", actors: `{name: keyed, type: window, params: {method: count, number: 3}}`, links: through},
		{name: "ungrouped timeout", actors: `{name: keyed, type: stats, params: {field: v, emit: true}, timeout: {mode: continue, duration: 3s}}`, links: through},
		{name: "exit", actors: `{name: keyed, type: stats, params: {field: v, emit: true}, timeout: {mode: exit, duration: 240s}}`, links: through},
		{
			name: "join with two outputs",
			actors: `{name: low, type: filter, params: {where: v < 4}}, {name: high, type: filter, params: {where: v >= 4}}, ` +
				keyed + `join, expire: 1s, params: {ports: [a, b]}}, {name: lost, type: output}`,
			links: `{from: lean, to: low}, {from: lean, to: high}, {from: low, to: keyed.a}, {from: high, to: keyed.b},
				{from: keyed, to: out}, {from: keyed.expired, to: lost}`,
		},
		{
			name: "more state behind",
			actors: running + `, {name: class, type: map, params: {keep: [last], fields: {class: last % 3}}},
				{name: fives, type: window, group: {by: class}, params: {method: count, number: 5}},
				{name: spans, type: window, params: {method: time, number: 3s, aggregate: {mean: avg(sum / 7)}}}`,
			links: `{from: lean, to: keyed}, {from: keyed, to: class}, {from: class, to: fives}, {from: keyed, to: spans},
				{from: fives, to: out}, {from: spans, to: out}`,
		},
		{
			name:   "more state and outputs behind",
			actors: running + `, {name: later, type: timedelay, params: {delaySecs: 1.5}}, {name: sooner, type: output}`,
			links:  `{from: lean, to: keyed}, {from: keyed, to: later}, {from: later, to: out}, {from: keyed, to: sooner}`,
		},
		{name: "a way past", actors: running, links: through + `, {from: lean, to: out}`, whole: true},
		{name: "no order", actors: keyed + `window, params: {method: time, number: 1s, aggregate: {sum: sum(v)}}}`, links: through, whole: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := around(t, c.actors, c.links)
			for seed, goroutines := range []int{2, 5} {
				events, flush := jumbled(uint64(seed)), seed == 0
				got, want := transcribe(t, p, events, goroutines, flush), transcribe(t, p, events, 0, flush)
				if len(want.results) < 100 || (got.lag == 0) != c.whole || got.lag > len(want.results)*3/4 {
					t.Errorf("of %d results, %d lagged", len(want.results), got.lag)
				}
				if !slices.Equal(got.results, want.results) {
					t.Errorf("with %d goroutines, the %d results are not the %d of one", goroutines, len(got.results), len(want.results))
				}
				if fmt.Sprint(got.dead, got.held) != fmt.Sprint(want.dead, want.held) {
					t.Errorf("with %d goroutines, other events were set aside or held: %v, and not %v", goroutines, got.held, want.held)
				}
			}
		})
	}
}

func TestAnInterruptLeavesNoGapAmongTheResultsOfDividedKeys(t *testing.T) {
	t.Parallel()
	// Only the busy key has timers, so only its goroutine notices the interrupt.
	p := around(t, `{name: keyed, type: window, group: {by: id}, params: {method: all, emit: change, closeAt: "id == 0 ? $time + 1 : nil", aggregate: {n: count()}}}`,
		`{from: lean, to: keyed}, {from: keyed, to: out}`)
	events := jumbled(2)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var results []string
	e, err := local.New(ctx, p, local.Options{OnDead: func(step.DeadLetter) {}, OnResult: func(r local.Result) {
		results = append(results, r.From+string(r.Event))
		stop()
	}})
	if err != nil {
		t.Fatal(err)
	}
	e.Divide(4)
	for i := 0; i < len(events) && err == nil; i++ {
		err = e.Feed(0, p.Actor("in"), events[i], step.Origin{})
	}
	if !errors.Is(err, context.Canceled) || !errors.Is(e.Rejoin(), context.Canceled) {
		t.Fatalf("got %v", err)
	}
	if whole := transcribe(t, p, events, 0, false).results; !slices.Equal(results, whole[:len(results)]) {
		t.Errorf("the %d results are not the first of the %d of a whole run", len(results), len(whole))
	}
}

func TestDividedKeysStopAmidEndlessTimers(t *testing.T) {
	t.Parallel()
	p := around(t, `{name: keyed, type: window, group: {by: id}, params: {method: time, number: 1s, empty: true, emptyFor: 3000d, emit: change}}`,
		`{from: lean, to: keyed}, {from: keyed, to: out}`)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	e, err := local.New(ctx, p, local.Options{OnResult: func(local.Result) { stop() }})
	if err != nil {
		t.Fatal(err)
	}
	e.Divide(3)
	for id, at := range []int64{1e12, 1e12, 1e12, 1.2e12} {
		if err := e.Feed(0, p.Actor("in"), fmt.Appendf(nil, `{"id":%d,"v":1,"t":%d}`, id, at), step.Origin{}); err != nil {
			t.Fatal(err)
		}
	}
	if err := e.Rejoin(); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if _, err := e.Held(); err != nil {
		t.Error(err)
	}
}
