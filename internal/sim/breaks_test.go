//go:build breaks

package sim

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A sabotage is one deliberate break of the protocol. It exists only in a copy of
// a file, which the compiler is told to read in place of the real one.
type sabotage struct {
	name, file string
	// In the replacement, ON says whether this is the break that was chosen, and SAME is the text found.
	find, replacement string
}

var sabotages = []sabotage{
	{
		"no condition on the write", "infra/dynamodb.go",
		"_, err := s.client.PutItem(ctx, put)", "if ON { put.ConditionExpression = nil }; SAME",
	},
	{
		"send before commit", "internal/engine/lane/session.go",
		"envelopes, err := s.packOutbox()",
		"SAME; if ON && envelopes != nil { early := *s.head.Outbox; early.Sent = len(envelopes); _ = s.sendChunk(envelopes, 0, &early) }",
	},
	{
		"no cursor check", "internal/engine/lane/sequence.go",
		"c.From = p.From.Lane", "SAME; if ON { c.Next = p.From.Sequence }",
	},
	{
		"no token check", "internal/engine/lane/volume.go",
		"current.Token == next.Token", "ON || SAME",
	},
	{
		"a batch's Failed list ignored", "infra/courier.go",
		"b.refused, b.err = c.call(messages)", "SAME; if ON { b.refused = nil }",
	},
	{
		"unprocessed items ignored", "infra/dynamodb.go",
		"return out.UnprocessedItems[s.table], nil", "if ON { return nil, nil }; SAME",
	},
	{
		"source ids not remembered", "internal/engine/lane/marks.go",
		"seen, err := s.hasSeen(*p.Mark)", "SAME; seen = seen && !ON",
	},
	{
		"an earlier outbox not finished", "internal/engine/lane/outbox.go",
		"all, err := s.readOutbox()", "if ON { s.head.Outbox = nil; return nil }; SAME",
	},
	{
		"two messages of one group in a batch", "infra/sender.go",
		"chains(messages, destination.isFIFO())", "chains(messages, destination.isFIFO() && !ON)",
	},
	{
		"pieces deleted before the commit", "internal/engine/lane/volume.go",
		"if err := v.pieces.put(); err != nil {", "if ON { _ = v.pieces.deleteReleased() }; SAME",
	},
	{
		"orphans not swept", "internal/engine/lane/volume.go",
		"if len(orphans) > 0 {", "if len(orphans) > 0 && !ON {",
	},
	{
		"a spent wake-up still counted on", "internal/engine/lane/timers.go",
		"p.Wake.Due == s.head.Armed", "SAME && !ON",
	},
	{
		"a function runs whichever plan is in force", "internal/engine/lane/roster.go",
		"return ro.Plan == r.plan && ro.running()", "if ON { return ro.running() && r.hasLanesOf(ro) }; SAME",
	},
	{
		"a warm function ignores the fence", "internal/engine/lane/session.go",
		"roster := v.roster", "SAME; if ON && roster != nil && v.mayRun(roster, v.id) { return v.newSession(volume, roster, running), nil }",
	},
	{
		"source ids of earlier epochs not read", "internal/engine/lane/marks.go",
		"home.id == s.id", "SAME || ON",
	},
	{
		"a handover does not wait for its probes", "internal/engine/lane/handover.go",
		"if s.needsProbe() {", "if s.needsProbe() && !ON {",
	},
	{
		"keys left in their old lanes", "internal/engine/lane/relocate.go",
		"Of(actor.Stage, key) != s.id", "SAME && !ON",
	},
	{
		"a key moved without its timer", "internal/engine/step/export.go",
		"e.Yield(s.key, timerKey(*r.Due, s.name), nil)", "if !ON { SAME }",
	},
	{
		"a resize with no handover", "internal/engine/lane/resize.go",
		"ro.Sizing, ro.Spans = order.Sizing, cmp.Or(order.Step, &moveStep{}).Spans", "SAME; if ON { return true }",
	},
	{
		"a stage's function ignores the roster's lanes", "internal/engine/lane/resize.go",
		"return ro == nil || r.Pipeline.Lanes ==", "if ON && r.Handler != \"\" && r.Handler != \"polyp.timer\" { return true }; SAME",
	},
	{
		"a step's keys looked for in too short a range", "internal/engine/lane/spans.go",
		"keys.To = bounds[i+1]", "SAME; if ON && keys.To != step.AllKeys.To { keys.To = from + \"\\x00\" }",
	},
	{
		"a warm function keeps an earlier step's spans", "internal/engine/lane/resize.go",
		"r.spans.equal(ro.Spans)", "(SAME || ON && len(r.spans) > 0 && len(ro.Spans) > 0 && r.Handler != \"polyp.timer\")",
	},
	{
		"no step follows the first", "internal/engine/lane/resize.go",
		"return r.sendAll(ctx, r.stepAfter(ro.Epoch, r.Tuning.MoveEvery))", "if ON { return nil }; SAME",
	},
	{
		"no review follows a resize", "internal/engine/lane/handover.go",
		"if err == nil && h.Pass == catchingUp {", "if err == nil && h.Pass == catchingUp && !ON {",
	},
}

// timedSabotages are those that only seeds on event time can meet.
var timedSabotages = []sabotage{
	{
		"a watermark from the fastest lane", "internal/engine/lane/round.go",
		"t.told = min(t.told, f.out)", "SAME; if ON { t.told = max(f.out, min(t.reachable, f.told)) }",
	},
	{
		"a queue taken for empty", "internal/engine/lane/sourceclock.go",
		"if q.Messages == 0 {", "if ON || q.Messages == 0 {",
	},
	{
		"a count taken for fresh", "internal/engine/lane/sourceclock.go",
		"c.Settled = max(c.Settled, now-q.Lag.Milliseconds())", "SAME; if ON { c.Settled = now }",
	},
	{
		"events taken at the watermark", "internal/engine/stage/release.go",
		"return first < events", "SAME || ON && first == events && first != step.Unset",
	},
	{
		"waiting events left in their old lanes", "internal/engine/lane/floors.go",
		"s.head.Progress = s.head.Restarted(s.head.Clocks)", "if !ON { SAME }",
	},
}

// streamSabotages are those that only seeds with streams, objects and sinks can meet.
var streamSabotages = []sabotage{
	{
		"a shard's position not checked", "internal/engine/lane/stretch.go",
		"at.covers(event.Sequence, event.Index)", "SAME && !(ON && st.Partition.Stream != \"\")",
	},
	{
		"a position that counts whole records", "internal/engine/lane/positions.go",
		"cmp.Compare(index, p.Taken)", "map[bool]int{false: SAME, true: -1}[ON && sequence != \"\"]",
	},
	{
		"sequence numbers compared as text", "internal/engine/lane/positions.go",
		"a, b = strings.TrimLeft(a, \"0\"), strings.TrimLeft(b, \"0\")", "SAME; if ON { return strings.Compare(a, b) }",
	},
	{
		"positions in other lanes not read", "internal/engine/lane/positions.go",
		"!slices.Contains(ids, id)", "SAME && !ON",
	},
	{
		"expired records not reported", "internal/engine/lane/stretch.go",
		"at.Arrived < st.Horizon", "SAME && !ON",
	},
	{
		"a file written before it is closed", "internal/engine/lane/files.go",
		"return due, s.commit()", "if ON { s.applyBatch(); return due, nil }; SAME",
	},
	{
		"a stuck shard taken for quiet", "internal/engine/lane/shardclock.go",
		"shard := c.Shards[places[i].Shard]", "SAME; peek.Unread = peek.Unread && !ON",
	},
	{
		"a table's results ordered by their sending", "internal/engine/lane/outbox.go",
		"message.Order = order()", "SAME; if ON { message.Order = fmt.Sprintf(\"%016x\", s.Clock().UnixNano()) + message.Order }",
	},
	{
		"a table's results not ordered by event time", "internal/engine/lane/session.go",
		"result.Stamp = m.Stamp.Key()", "if !ON { SAME }",
	},
}

const breakVariable = "POLYP_SIM_BREAK"

// buildBroken builds the simulator once, with every break behind a switch.
func buildBroken(t *testing.T) (binary string) {
	root, err := filepath.Abs("../..")
	check(t, err)
	sources := map[string]string{}
	for _, s := range slices.Concat(sabotages, timedSabotages, streamSabotages) {
		path := filepath.Join(root, s.file)
		if sources[path] == "" {
			source, err := os.ReadFile(path)
			check(t, err)
			sources[path] = strings.Replace(string(source), "import (", `import (breakos "os";`, 1)
		}
		if strings.Count(sources[path], s.find) != 1 {
			t.Fatalf("%s: %s no longer has %q just once; bring the break up to date", s.name, s.file, s.find)
		}
		on := fmt.Sprintf("(breakos.Getenv(%q) == %q)", breakVariable, s.name)
		sources[path] = strings.Replace(sources[path], s.find, strings.NewReplacer("ON", on, "SAME", s.find).Replace(s.replacement), 1)
	}

	folder, copies := t.TempDir(), map[string]string{}
	for path, source := range sources {
		copies[path] = filepath.Join(folder, fmt.Sprint(len(copies), ".go"))
		check(t, os.WriteFile(copies[path], []byte(source), 0o600))
	}
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": copies})
	check(t, err)
	overlayFile, binary := filepath.Join(folder, "overlay.json"), filepath.Join(folder, "sim.test")
	check(t, os.WriteFile(overlayFile, overlay, 0o600))
	if out, err := exec.Command("go", "test", "-c", "-vet=off", "-overlay", overlayFile, "-o", binary, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return binary
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var failedCheck = regexp.MustCompile(`seed (\d+) fails: (results|resend|garbage|progress|dead letters): .{0,100}`)

func TestEveryBreakIsCaught(t *testing.T) {
	binary := buildBroken(t)
	requireCaught(t, binary, "TestSeeds", sabotages)
	requireCaught(t, binary, "TestTimedSeeds", timedSabotages)
	requireCaught(t, binary, "TestStreamSeeds", streamSabotages)
}

func requireCaught(t *testing.T, binary, test string, sabotages []sabotage) {
	run := func(broken string, flags ...string) (string, error) {
		command := exec.Command(binary, append(flags, "-test.run="+test)...)
		command.Env = append(os.Environ(), breakVariable+"="+broken)
		out, err := command.CombinedOutput()
		return string(out), err
	}
	for _, s := range sabotages {
		t.Run(s.name, func(t *testing.T) {
			out, err := run(s.name, "-seeds=2000", "-failures=1")
			caught := failedCheck.FindStringSubmatch(out)
			if err == nil || caught == nil {
				t.Fatalf("the break was not caught:\n%s", out)
			}
			if out, err := run("", "-seeds=1", "-from="+caught[1]); err != nil {
				t.Fatalf("the seed fails without the break too:\n%s", out)
			}
			t.Log(caught[0])
		})
	}
}
