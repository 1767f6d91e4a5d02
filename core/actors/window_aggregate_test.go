package actors_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/engine/step"
)

// aggregateTrial is a kind of window, with N and S for numbers that each trial draws.
type aggregateTrial struct {
	params string
	// timed gives the source a timestamp, and unsorted says that the window then takes events as they come.
	timed, unsorted bool
	// lasts says that the end of input leaves windows open.
	lasts bool
	// crowded has many rows of one time and value.
	crowded bool
}

const trialLateness = 25

var aggregateTrials = flag.Int("aggregate.trials", 8, "how many seeds to try for each kind of window")

// TestAggregatesAgreeWithTheModel works each result out from the events of a twin window with no aggregates.
func TestAggregatesAgreeWithTheModel(t *testing.T) {
	for _, kind := range []aggregateTrial{
		{params: "method: count, number: N, partial: true"},
		{params: "method: count, number: N, sliding: S", lasts: true},
		{params: "method: time, number: N, sliding: S, timestamp: t, lateness: 12"},
		{params: "method: session, number: S, timestamp: t, lateness: 20"},
		{params: "method: session, number: S"},
		{params: "method: time, number: N, sliding: S, emit: change"},
		{params: "method: time, number: S, empty: true, emptyFor: 2", timed: true},
		{params: "method: time, number: N", timed: true, unsorted: true},
		{params: "method: time, number: N, sliding: S", timed: true, unsorted: true},
		{params: "method: session, number: S", timed: true, unsorted: true},
		{params: "method: time, number: N, emit: change", timed: true},
		{params: "method: all, emit: change, resetOn: i % 23 == 22, partial: true"},
		{params: "method: all, until: 'countDistinct(u) > S && max(v) > 0 || (count() where ok) == N', partial: true"},
		{params: "method: trailing, number: N", lasts: true},
		{params: "method: trailing, number: Nms", timed: true},
		{params: "method: count, number: N0, partial: true", crowded: true},
		{params: "method: time, number: 12, sliding: 1, timestamp: t, lateness: 1", crowded: true},
		{params: "method: session, number: S", timed: true, unsorted: true, crowded: true},
		{params: "method: time, number: S, sliding: 1", timed: true, unsorted: true, crowded: true},
		{params: "method: all, until: 'len((maxBy(i, v) with ties)) == N0', partial: true", crowded: true},
	} {
		t.Run(fmt.Sprintf("%s, timed: %t", kind.params, kind.timed), func(t *testing.T) {
			for seed := range uint64(*aggregateTrials) {
				kind.check(t, seed)
			}
		})
	}
}

func (kind aggregateTrial) check(t *testing.T, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 14))
	// With few columns, many events change none of them.
	columns := slices.Sorted(maps.Keys(naiveAggregates))
	random.Shuffle(len(columns), func(i, j int) { columns[i], columns[j] = columns[j], columns[i] })
	columns = columns[:[]int{1, 4, len(columns), len(columns)}[seed%4]]
	if kind.crowded {
		columns = slices.Sorted(maps.Keys(naiveTies))
	}
	spec := map[string]string{}
	for _, column := range columns {
		spec[column] = column
	}
	params := strings.NewReplacer("N", fmt.Sprint(1+random.IntN(45)), "S", fmt.Sprint(1+random.IntN(4))).Replace(kind.params)
	lane, twin := kind.lane(t, params+", aggregate: "+toJSON(t, spec)), kind.lane(t, params)

	rows := drawRows(random, 70)
	if kind.crowded {
		rows = drawCrowd(random, 600)
	}
	sorted := slices.Clone(rows)
	if kind.timed {
		slices.SortStableFunc(sorted, byTime)
	}
	if kind.unsorted {
		// No event comes before one that is trialLateness older.
		slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(a.T+int64(a.I*7%trialLateness), b.T+int64(b.I*7%trialLateness)) })
	} else {
		rows = sorted
	}
	stored := seed%3 > 0
	got := kind.play(lane, rows, func() {
		switch random.IntN(8) {
		case 0:
			lane.View("") // which must leave no trace
		case 1, 2:
			if stored {
				lane.restart()
			}
		}
	})
	want := kind.play(twin, sorted, func() {})
	for i := range want {
		want[i] = naiveResult(t, want[i], columns, strings.Contains(params, "timestamp"))
	}
	for i := range got {
		got[i] = naiveResult(t, got[i], nil, false)
	}
	if strings.Contains(params, "emit") { // the twin's result changes with each event
		want, got = withoutRepeats(want), withoutRepeats(got)
	}
	for i := range max(len(want), len(got)) {
		if i >= len(want) || i >= len(got) || want[i] != got[i] {
			t.Fatalf("seed %d, %s, result %d:\n got %s\nwant %s", seed, params, i, got[i:min(i+1, len(got))], want[i:min(i+1, len(want))])
		}
	}
	if !kind.lasts && lane.store.Entries.Len() > twin.store.Entries.Len() {
		t.Fatalf("seed %d, %s: still stored after the end of input: %.20q", seed, params, lane.store.Entries.Keys())
	}
}

func (kind aggregateTrial) lane(t tester, params string) *storedLane {
	source := wire("type: window, params: {"+params+"}", []string{"in"}, []string{"out", "late"})
	if kind.timed {
		source = strings.Replace(source, "type: input", "type: input, params: {timestamp: t}", 1)
	}
	return newStoredLane(t, source, 0)
}

func (kind aggregateTrial) play(lane *storedLane, rows []row, between func()) []string {
	for _, r := range rows {
		m := step.Message{Port: "in", Link: "in.out", Event: core.Event(toJSON(lane.t, r))}
		clock := int64(r.I * 3 / 2)
		if kind.timed {
			m.Stamp, clock = step.Stamp{Time: r.T, Rank: 1, Position: uint64(r.I)}, r.T
		}
		if kind.unsorted {
			clock -= trialLateness
		}
		lane.advance(max(clock, lane.Now()))
		lane.Apply(&m)
		lane.advance(lane.Now())
		between()
	}
	lane.end()
	return slices.DeleteFunc(lane.take()[""], func(result string) bool { return strings.HasPrefix(result, "late") })
}

func drawRows(random *rand.Rand, n int) (rows []row) {
	values := []any{nil, nil, "", "a", "b", "c", 1.0, 2.5, true, strings.Repeat("x", 80), strings.Repeat("x", 81)}
	trend := int64(100)
	for i := range n {
		trend += []int64{0, 0, 1, 1, 2, 7}[random.IntN(6)]
		r := row{I: i, T: trend - random.Int64N(18), U: values[random.IntN(len(values))], OK: random.IntN(2) == 0}
		if random.IntN(5) > 0 {
			r.V = new(float64(random.IntN(9)-4) / 2)
		}
		rows = append(rows, r)
	}
	return rows
}

// drawCrowd gives rows whose values drift up and down, so that long runs of ties are outranked.
func drawCrowd(random *rand.Rand, n int) (rows []row) {
	for i := range n {
		v := float64([]int{1, 2, 0, 3}[i/90%4] + random.IntN(8)/7)
		rows = append(rows, row{I: i, T: 100 + int64(i/40+i/200*3-random.IntN(9)/8*3), V: &v, OK: random.IntN(4) > 0})
	}
	return rows
}

func byTime(a, b row) int { return cmp.Compare(a.T, b.T) }

// naiveResult puts the columns in place of a result's data, and spells it in one way.
func naiveResult(t tester, result string, columns []string, ownTime bool) string {
	text := []byte(strings.TrimPrefix(result, "out "))
	var members map[string]any
	var held struct{ Data []row }
	must(t, json.Unmarshal(text, &members))
	must(t, json.Unmarshal(text, &held))
	if delete(members, "data"); ownTime {
		slices.SortStableFunc(held.Data, byTime)
	}
	for _, column := range columns {
		var value any
		calculate := naiveAggregates[column]
		if calculate == nil {
			calculate = naiveTies[column]
		}
		must(t, json.Unmarshal([]byte(toJSON(t, calculate(held.Data))), &value))
		members[column] = value
	}
	return strings.ReplaceAll(toJSON(t, members), ":-0,", ":0,")
}

func toJSON(t tester, value any) string {
	text, err := json.Marshal(value)
	must(t, err)
	return string(text)
}

func withoutRepeats(results []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(results, func(result string) bool {
		defer func() { seen[result] = true }()
		return seen[result]
	})
}

// TestLargeWindowsKeepTheirBounds checks windows whose panes are lists, sets and full sketches.
func TestLargeWindowsKeepTheirBounds(t *testing.T) {
	const params = "method: time, number: 12, sliding: 1, timestamp: t, lateness: 12, aggregate: " +
		"{n: approxDistinct(i), exact: countDistinct(i), low: 'percentile(v, 10)', middle: 'percentile(v, 50)', high: 'percentile(v, 99.9)', most: 'percentile(v, 100)'}"
	random := rand.New(rand.NewPCG(3, 4))
	var rows []row
	for at, n := range []int{3, 40, 100, 900, 5000, 2000, 30_000, 7000, 1, 300} {
		for range n {
			v := math.Round(math.Exp(3*random.NormFloat64())*1e3) / 1e3 * []float64{-1, 0, 1, 1, 1}[random.IntN(5)]
			rows = append(rows, row{I: random.IntN(80_000), T: int64(at), V: &v})
		}
	}
	results := func(rows []row, restartEvery int) []string {
		lane := aggregateTrial{}.lane(t, params)
		for i, r := range rows {
			if lane.send("in", "in", "", fmt.Sprintf(`{"i":%d,"t":%d,"v":%v}`, r.I, r.T, *r.V)); i%restartEvery == restartEvery-1 {
				lane.restart()
			}
		}
		lane.end()
		return lane.take()[""]
	}
	inOrder := results(rows, len(rows))
	for _, result := range inOrder {
		var got struct {
			N, Exact, Low, Middle, High, Most float64
			Start, End                        int64
		}
		must(t, json.Unmarshal([]byte(result[len("out "):]), &got))
		held := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.T < got.Start || r.T >= got.End })
		seen, vs := map[int]bool{}, sortedVs(held)
		for _, r := range held {
			seen[r.I] = true
		}
		at := func(perMille int) float64 { return vs[(perMille*len(vs)+999)/1000-1] }
		for _, c := range [][3]float64{{got.N, float64(len(seen)), 0.02}, {got.Exact, float64(len(seen)), 0}, {got.Low, at(100), 0.01}, {got.Middle, at(500), 0.01}, {got.High, at(999), 0.01}, {got.Most, at(1000), 0}} {
			if math.Abs(c[0]-c[1]) > c[2]*math.Abs(c[1]) {
				t.Errorf("%v is not within %v of %v, in %s", c[0], c[2], c[1], result)
			}
		}
	}
	random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	if shuffled := results(rows, 11_000); len(inOrder) != 21 || !slices.Equal(inOrder, shuffled) {
		t.Errorf("in order:\n%s\nshuffled and stored:\n%s", strings.Join(inOrder, "\n"), strings.Join(shuffled, "\n"))
	}
}

func TestACommitWritesOnlyNewMembersAndValues(t *testing.T) {
	for _, params := range []string{
		"method: all, emit: change, aggregate: {all: countDistinct(u), odd: countDistinct(u) where u % 2 == 1}",
		"method: count, number: 9000, aggregate: {all: list(u)}",
		"method: session, number: 1h, aggregate: {all: countDistinct(u), values: list(u)}",
		"method: trailing, number: 9000, aggregate: {all: countDistinct(u)}",
		"method: all, aggregate: {all: 'maxBy(u, (0)) with ties'}",
	} {
		lane := aggregateTrial{}.lane(t, params)
		for u := range 3000 {
			lane.send("in", "in", "", fmt.Sprintf(`{"u":%d}`, u))
		}
		lane.restart()
		lane.store.Reads, lane.store.Written = 0, 0
		lane.send("in", "in", "", `{"u":-1}`)
		if lane.restart(); lane.store.Reads > 30 || lane.store.Written > 2000 {
			t.Errorf("%s: one more event read %d entries and wrote %d bytes", params, lane.store.Reads, lane.store.Written)
		}
	}
}

func TestTiesThatAreOutrankedAreNotKept(t *testing.T) {
	lane := aggregateTrial{}.lane(t, "method: all, aggregate: {all: 'maxBy(i, v) with ties'}")
	for i := range 1001 {
		if lane.send("in", "in", "", fmt.Sprintf(`{"i":%d,"v":%d}`, i, i/100)); i%50 == 0 {
			lane.restart()
		}
	}
	if keys := lane.store.Entries.Keys(); len(keys) != 1 {
		t.Errorf("one value is held, under %.20q", keys)
	}
}

func TestUntilCountsEveryTie(t *testing.T) {
	lane := aggregateTrial{}.lane(t, "method: all, until: 'len((maxBy(i, v) with ties)) == 40', aggregate: {n: count()}")
	for i := range 50 {
		lane.send("in", "in", "", fmt.Sprintf(`{"i":%d,"v":1}`, i))
	}
	if got := lane.take()[""]; !slices.Equal(got, []string{`out {"n":40}`}) {
		t.Errorf("got %q", got)
	}
}
