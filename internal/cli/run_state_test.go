package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const pairs = "type: window, params: {method: count, number: 2}"

func TestAKilledRunKeepsWhatItSavedAndFreesItsFolder(t *testing.T) {
	pipeline, state := oneActor(t, pairs), t.TempDir()
	p := startProcess(t, "run", pipeline, "--state", state)
	fmt.Fprint(p.in, `{"i":1}{"i":2}{"i":3}`+"\n")
	p.expectLine(t, `{"data":[{"i":1},{"i":2}]}`)

	fourth := tempFile(t, "events", `{"i":4}`)
	if status, _, stderr := inProcess(t.Context(), "run", pipeline, fourth, "--state", state); status != 1 || !strings.Contains(stderr, "is in use") {
		t.Errorf("a second run: status %d, %q", status, stderr)
	}
	_ = p.Process.Kill()
	_ = p.Wait()

	// The first result comes again if the kill fell just after it was printed.
	status, stdout, stderr := inProcess(t.Context(), "run", pipeline, fourth, "--state", state)
	if stdout = strings.TrimPrefix(stdout, `{"data":[{"i":1},{"i":2}]}`+"\n"); status != 0 || stdout != `{"data":[{"i":3},{"i":4}]}`+"\n" {
		t.Errorf("status %d, %q, %q", status, stdout, stderr)
	}
}

func TestCtrlCSaysHowFarTheStateIsSaved(t *testing.T) {
	p := startProcess(t, "run", oneActor(t, pairs), "--state", t.TempDir())
	fmt.Fprint(p.in, "{}\n{}\n{}\n")
	p.expectLine(t, `{"data":[{},{}]}`)
	_ = p.Process.Signal(os.Interrupt)
	p.expectExit(t, 1, "polyp: the state is saved as far as line 3 of stdin\npolyp: 1 event is still held: 1 in it\npolyp: interrupted\n")
}

func TestASavedTimerFiresInTheNextRun(t *testing.T) {
	pipeline, state := oneActor(t, "type: timedelay, params: {delaySecs: 1}"), t.TempDir()
	_, early, _ := inProcess(t.Context(), "run", pipeline, tempFile(t, "events", `{"i":1}`), "--state", state)
	if early != "" {
		t.Skip("the first run outlasted the delay")
	}
	p := startProcess(t, "run", pipeline, "--state", state)
	p.expectLine(t, `{"i":1}`)
	p.in.Close()
	p.expectExit(t, 0, "")
}

func TestAListenersEventIsSavedBeforeItIsAcknowledged(t *testing.T) {
	pipeline := tempFile(t, "feed.yaml", `
actors: [{name: feed, type: feed}, {name: it, `+pairs+`}, {name: out, type: output}]
links: [{from: feed, to: it}, {from: it, to: out}]`)
	state, snapshot := t.TempDir(), filepath.Join(t.TempDir(), "state")
	ctx, interrupt := context.WithCancel(t.Context())
	listening.bodies = []string{`{"i":1}`}
	listening.done = func() error {
		defer interrupt()
		return os.CopyFS(snapshot, os.DirFS(state))
	}
	inProcess(ctx, "run", pipeline, "--state", state)
	status, stdout, stderr := inProcess(t.Context(), "run", pipeline, tempFile(t, "events", `{"i":2}`), "--state", snapshot)
	if status != 0 || stdout != `{"data":[{"i":1},{"i":2}]}`+"\n" {
		t.Errorf("status %d, %q, %q", status, stdout, stderr)
	}
}

func TestResultsAreAddedAfterALineThatWasCutShort(t *testing.T) {
	results := tempFile(t, "results", `{"data":[`)
	inProcess(t.Context(), "run", oneActor(t, pairs), tempFile(t, "events", "{}{}"), "--state", t.TempDir(), "--output", "out="+results)
	if got, _ := os.ReadFile(results); string(got) != `{"data":[`+"\n"+`{"data":[{},{}]}`+"\n" {
		t.Errorf("the file holds %q", got)
	}
}
