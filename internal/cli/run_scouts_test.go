package cli

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// Its forks and splits meet again in a window that shows their order, and some events fail on the way.
const forking = `
actors:
  - {name: in, type: input, params: {timestamp: t, lateness: 1s}}
  - {name: some, type: filter, params: {where: n > 1}}
  - {name: each, type: split, params: {field: items, keep: [id, n]}}
  - {name: left, type: map, params: {keep: [id, v], fields: {side: '"left"'}}}
  - {name: right, type: map, params: {keep: [id, n], fields: {twice: n * 2}}}
  - {name: three, type: window, group: {by: id}, params: {method: count, number: 3}}
  - {name: out, type: output}
links:
  - {from: in, to: some}
  - {from: in, to: right}
  - {from: some, to: each}
  - {from: each, to: left}
  - {from: each, to: right}
  - {from: left, to: three}
  - {from: right, to: three}
  - {from: three, to: out}
`

// A run with a state folder has no scouts.
func TestScoutsChangeNoResult(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	var text strings.Builder
	for i := range 3000 {
		id := []string{`"id":"a",`, `"id":"b",`, `"id":7,`, ""}[random.IntN(25)/8]
		n := []string{"1", "2", "3", `"text"`}[random.IntN(25)/8]
		items := strings.Repeat(fmt.Sprintf(`,{"v":%d}`, i), random.IntN(4))
		fmt.Fprintf(&text, `{%s"t":%d,"n":%s,"items":[%s]}`+"\n", id, 1700000000000+int64(i/4*100-random.IntN(12)*100), n, strings.TrimPrefix(items, ","))
	}
	compareWithStored(t, forking, text.String())
}

// Its actors wait for their clocks or do not, feed each other, and print to one file.
const crowded = `
actors:
  - {name: in, type: input, params: {timestamp: t, lateness: 1s}}
  - {name: some, type: filter, params: {where: v > 0}}
  - {name: running, type: window, group: {by: id}, params: {method: all, emit: 2s, aggregate: {last: last(v), kinds: countDistinct(v)}}}
  - {name: sliding, type: window, group: {by: id}, params: {method: time, number: 8s, sliding: 4s, aggregate: {last: last(v)}}}
  - {name: each, type: window, group: {by: v}, params: {method: count, number: 7, aggregate: {last: last(id)}}}
  - {name: small, type: map, params: {keep: [last], fields: {class: last % 3}}}
  - {name: classes, type: window, group: {by: class}, params: {method: count, number: 5, aggregate: {all: list(last)}}}
  - {name: out, type: output, params: {ordered: true}}
links:
  - {from: in, to: some}
  - {from: some, to: running}
  - {from: some, to: sliding}
  - {from: some, to: each}
  - {from: running, to: small}
  - {from: sliding, to: small}
  - {from: each, to: small}
  - {from: small, to: classes}
  - {from: classes, to: out}
  - {from: running, to: out}
`

// In memory, waiting events are taken in runs, and many keys are warmed ahead of their turn.
func TestShortcutsInMemoryChangeNoResult(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(2, 2))
	var text strings.Builder
	for i := range 8000 {
		fmt.Fprintf(&text, `{"id":%d,"v":%d,"t":%d}`+"\n", random.IntN(1+i%2*50_000), random.IntN(20), 1700000000000+int64(i-random.IntN(900)))
	}
	compareWithStored(t, crowded, text.String())
}

func compareWithStored(t *testing.T, source, input string) {
	t.Helper()
	pipeline, events := tempFile(t, "pipeline.yaml", source), tempFile(t, "events.jsonl", input)
	run := func(flags ...string) string {
		var stdout, stderr strings.Builder
		(&app{stdout: &stdout, stderr: &stderr}).execute(t.Context(), append([]string{"run", pipeline, events}, flags...))
		return stdout.String()
	}
	got, want := run(), run("--state", t.TempDir(), "--flush")
	if lines := strings.Count(want, "\n"); got != want || lines < 2000 {
		t.Errorf("the scouted run gave %d results and the other %d, or they differ", strings.Count(got, "\n"), lines)
	}
}
