package actors_test

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/polyp-run/polyp/internal/engine/step"
)

var freeze = flag.Bool("freeze", false, "write the samples in testdata/v2 that do not exist")

// Deployed stacks hold lanes like these, so a sample may be added but never changed.
const v2File = "testdata/v2/lanes.json"

// v2Lane is a saved lane, with its keys and values in hex.
type v2Lane struct {
	Clock step.Clock
	Store map[string]string
}

// v2Case is an actor that was saved after half of its events.
type v2Case struct {
	definition string
	// ports take the events in turn. With none, they go to "in".
	ports string
	// half is a number of events, and gap the milliseconds between two.
	half, gap int64
	timed     bool
}

var v2Cases = map[string]v2Case{
	// There are enough values for a percentile's sketch, and for several buckets of members.
	"aggregates": {half: 150, gap: 1, definition: `type: window, params: {method: all, aggregate: {
		n: count(), some: count(v) where odd, sum: sum(v), avg: avg(price), min: min(v), max: max(price), sd: sd(v),
		decimal: sum(decimal(price)), big: sum(big), first: first(v), last: last(v), list: list(v) where v < 9,
		minBy: "minBy(n, v)", ties: "maxBy(n, id) with ties", top: "top(n, v, 3)", byText: "minBy(n, text)",
		distinct: countDistinct(v), oddOnes: countDistinct(v) where odd, long: countDistinct(text), approx: approxDistinct(v),
		sketched: "percentile(v, 90)", exact: "percentile(v, 50) where v < 40"}}`},
	"sliding": {half: 14, gap: 10, definition: `type: window, params: {method: time, number: 80ms, sliding: 20ms,
		aggregate: {distinct: countDistinct(id), list: list(n), top: "top(n, v, 2)", median: "percentile(v, 50)"}}`},
	"ties": {half: 100, gap: 1, definition: `type: window, params: {method: all, aggregate: {ties: "maxBy(n, id) with ties"}}`},
	"calendar": {half: 5, gap: 7 * 3600_000, definition: `type: window,
		params: {method: time, number: 1d, zone: Asia/Tokyo, offset: 6h, aggregate: {sum: sum(v)}}`},
	"emit on change": {half: 5, gap: 10, definition: `type: window, params: {method: all, emit: change, aggregate: {min: min(v), max: max(v)}}`},
	"emit on ticks":  {half: 5, gap: 10, definition: `type: window, params: {method: all, emit: 25ms, aggregate: {sum: sum(v)}}`},
	"trailing count": {half: 16, gap: 10, definition: `type: window,
		params: {method: trailing, number: 12, aggregate: {sum: sum(v), distinct: countDistinct(id)}}`},
	"trailing time": {half: 7, gap: 10, definition: `type: window, params: {method: trailing, number: 45ms}`},
	"until":         {half: 6, gap: 10, definition: `type: window, params: {method: all, until: count() == 4, aggregate: {sum: sum(v)}}`},
	"closeAt": {half: 4, gap: 10, definition: `type: window,
		params: {method: all, openOn: n == 1, closeAt: "n == 1 ? 60 : nil", aggregate: {list: list(n)}}`},
	// The first half ends with an event that waits for another of its millisecond to open the window.
	"openOn": {half: 2, timed: true, definition: `type: window, params: {method: all, openOn: n == 3, closeAt: "50", aggregate: {list: list(n)}}`},
	"empty": {half: 4, gap: 25, definition: `type: window, group: {by: n},
		params: {method: time, number: 10ms, empty: true, emptyFor: 6, aggregate: {events: count()}}`},
	"list keys": {half: 8, gap: 10, definition: `type: window, group: {by: [odd, id, price]}, params: {method: all, aggregate: {list: list(n)}}`},
	// The oldest partial match outlives two matches, so their events are still noted.
	"pattern": {half: 10, gap: 10, definition: `type: pattern, params: {within: 200ms, steps: [
		{name: start, where: v < 100}, {name: same, where: id == $start.id && n != 5}, {name: high, where: v > 80, atLeast: 2}]}`},
	"pattern that repeats": {half: 8, gap: 10, definition: `type: pattern, params: {within: 200ms, steps: [
		{name: low, where: v < 100, atLeast: 3}, {name: high, where: v > 150}]}`},
	"pattern with an absent step": {half: 6, gap: 10, definition: `type: pattern, params: {within: 55ms, steps: [
		{name: start, where: odd}, {name: answer, where: id == $start.id && n < 8, absent: true}]}`},
	"pairs": {half: 5, gap: 10, ports: "a a b a a a b", definition: `type: pairs, params: {ports: [a, b], within: 30ms, unmatched: [a, b]}`},
	// The kept message of one key has been used, and that of the other has not.
	"join": {half: 3, gap: 10, ports: "a a b c c c", definition: `type: join, group: {by: odd}, params: {ports: [a, b, c], keep: [a]},
		firePatterns: [[1, 1, 0]], expire: {a: 1s, c: 100ms}`},
}

func (c v2Case) inputs() []string {
	if c.ports == "" {
		return []string{"in"}
	}
	return strings.Fields(c.ports)
}

func (c v2Case) start(t *testing.T) *storedLane {
	outputs := []string{"out"}
	if strings.HasPrefix(c.definition, "type: join") {
		outputs = append(outputs, "expired")
	}
	source := wire(strings.Join(strings.Fields(c.definition), " "), slices.Compact(slices.Sorted(slices.Values(c.inputs()))), outputs)
	if c.timed {
		source = strings.Replace(source, "type: input", "type: input, params: {timestamp: t}", 1)
	}
	return newStoredLane(t, source, 0)
}

func (c v2Case) sendHalf(l *storedLane, from int64) {
	ports := c.inputs()
	for n := from; n < from+c.half; n++ {
		l.advance(n * c.gap)
		l.sendKeyed(ports[int(n)%len(ports)], fmt.Sprintf(`{"n":%d,"v":%d,"id":%d,"odd":%t,"price":0.%d,"big":9%018d,"text":"%s"}`,
			n, n*37%211, n%5, n%2 == 1, 1+n%5, n, strings.Repeat("x", int(1+n%3*40))))
	}
}

// finish returns the results of the second half, of the timers, and of the end of input.
func (c v2Case) finish(l *storedLane) map[string][]string {
	c.sendHalf(l, c.half)
	l.advance(l.Now() + 2000)
	l.end()
	return l.take()
}

func (s v2Lane) restore(l *storedLane) *storedLane {
	fillFromHex(l, s.Store)
	l.Lane = step.NewLane(step.NewWorker(l.actor), l.store, s.Clock, 0)
	return l
}

func TestActorsOfFormatVersion2GoOnAsIfUnbroken(t *testing.T) {
	data, err := os.ReadFile(v2File)
	must(t, err)
	var saved map[string]v2Lane
	must(t, json.Unmarshal(data, &saved))
	for name, c := range v2Cases {
		t.Run(name, func(t *testing.T) {
			unbroken := c.start(t)
			c.sendHalf(unbroken, 0)
			unbroken.take()
			want := c.finish(unbroken)
			if diff := cmp.Diff(want, c.finish(saved[name].restore(c.start(t)))); diff != "" {
				t.Errorf("-unbroken +from the sample:\n%s", diff)
			}
			if len(want) == 0 || cmp.Equal(want, c.finish(c.start(t))) {
				t.Error("the results do not depend on the sample")
			}
		})
	}
}

func (l *storedLane) frozen() v2Lane {
	lane := v2Lane{Clock: l.store.Commit(l.Lane), Store: map[string]string{}}
	l.store.Entries.Scan(func(key string, value []byte) bool {
		lane.Store[hex.EncodeToString([]byte(key))] = hex.EncodeToString(value)
		return true
	})
	return lane
}

// freezeOnce writes a sample that does not exist yet, if -freeze asks for that.
func freezeOnce(t *testing.T, path string, sample any) {
	if !*freeze {
		t.Skip("pass -freeze to write the sample")
	}
	data, err := json.MarshalIndent(sample, "", " ")
	must(t, err)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	must(t, err)
	_, err = file.Write(append(data, '\n'))
	must(t, errors.Join(err, file.Close()))
}

func TestFreezeActorsOfFormatVersion2(t *testing.T) {
	saved := map[string]v2Lane{}
	for name, c := range v2Cases {
		l := c.start(t)
		c.sendHalf(l, 0)
		l.take()
		saved[name] = l.frozen()
	}
	freezeOnce(t, v2File, saved)
}
