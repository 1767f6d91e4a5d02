package deploy_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/polyp-run/polyp/deploy"
	"github.com/polyp-run/polyp/internal/aws/stack"
	"github.com/polyp-run/polyp/internal/engine/lane"
	"github.com/polyp-run/polyp/internal/sim/cloud"
	"github.com/polyp-run/polyp/internal/sim/world"
)

const everyKindOfFunction = `
lanes: 1
actors:
  - {name: own, type: input, params: {ordered: true}}
  - {name: existing, type: input, params: {queue: "arn:aws:sqs:us-east-1:000000000000:theirs"}}
  - {name: news, type: input, params: {topic: "arn:aws:sns:us-east-1:000000000000:news"}}
  - {name: ticks, type: generator, params: {format: {id: 1, value: 1}, timer: {rate: 1, times: 1}}}
  - {name: shift, type: offset}
  - {name: two, type: window, params: {method: count, number: 2}, group: {by: id}}
  - {name: fussy, type: window, params: {method: count, number: 2, aggregate: {total: sum(noise)}}}
  - {name: queue, type: output}
  - {name: topic, type: output, params: {topic: "arn:aws:sns:us-east-1:000000000000:alerts"}}
  - {name: archive, type: output, params: {queue: "arn:aws:sqs:us-east-1:000000000000:archive"}}
links:
  - {from: own, to: shift}
  - {from: existing, to: shift}
  - {from: news, to: shift}
  - {from: ticks, to: two}
  - {from: shift, to: two}
  - {from: shift, to: archive}
  - {from: shift, to: fussy}
  - {from: two, to: queue}
  - {from: two, to: topic}
`

const day = 24 * time.Hour

// TestRolesAllowTheCallsMadeAndNoOthers holds each role's text against the calls
// that its function makes, in a run that takes the rare paths too.
func TestRolesAllowTheCallsMadeAndNoOthers(t *testing.T) {
	used := recordCalls(t)
	granted := deploy.GrantsByHandler(t, everyKindOfFunction)
	if want, got := slices.Sorted(maps.Keys(granted)), slices.Sorted(maps.Keys(used)); !slices.Equal(want, got) {
		t.Fatalf("the template has the functions %v, and %v made calls", want, got)
	}
	for handler, grants := range granted {
		for call := range used[handler] {
			if !slices.Contains(grants, call) {
				t.Errorf("%s may not do %s", handler, call)
			}
		}
		for _, grant := range grants {
			// Lambda writes the logs, with the function's role.
			if !used[handler][grant] && !strings.HasPrefix(grant, "logs:") && !usedByLanes(used, handler, grant) {
				t.Errorf("%s never does %s", handler, grant)
			}
		}
	}
}

// usedByLanes excuses what a function shares with the window's, which takes the rare
// paths here. Each runs the same lane code, and after a deploy it may have to finish
// any lane. The timer's may have to send any lane's results.
func usedByLanes(used map[string]map[string]bool, handler, grant string) bool {
	if handler == stack.StartHandler {
		return false
	}
	if action, _, _ := strings.Cut(grant, " "); slices.Contains(readActions, action) {
		return used["window"][action+" WindowLaneQueue"]
	}
	return used["window"][grant] || handler == stack.TimerHandler && used["offset"][grant]
}

var readActions = []string{"sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes", "sqs:ChangeMessageVisibility"}

const ownQueues = "arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:${AWS::StackName}_"

// recordCalls returns each handler's calls, as "ACTION RESOURCE".
func recordCalls(t *testing.T) map[string]map[string]bool {
	p := deploy.Load(t, everyKindOfFunction)
	resources, used := deploy.Describe(p), map[string]map[string]bool{}
	launching := true
	failOnce := world.Nth(1, func(c *world.Call) bool { return c.Function == "window" && c.Op == world.PutItem }, world.Fault{Err: world.ErrInternal})
	w, err := world.New(p, world.Options{
		Fault: func(c *world.Call) world.Fault {
			fault := failOnce(c)
			fault.Cold = true // so that no cache spares a read
			return fault
		},
		Observe: func(c *world.Call) {
			if c.Function == "" && !launching {
				return // the operator's
			}
			handler := cmp.Or(c.Function, stack.StartHandler)
			if used[handler] == nil {
				used[handler] = map[string]bool{}
			}
			for _, need := range needsOf(c, resources) {
				used[handler][need] = true
			}
		},
	})
	must(t, err)
	defer w.Close()
	launching = false
	exercise(t, w)
	// The deploy has to weigh this event, which is too large for the lane's head.
	w.Send(w.Now(), "existing", fmt.Sprintf(`{"id":4,"value":1,"noise":"%x"}`, noiseOf(4<<10)))
	must(t, w.RunUntilQuiet(day))
	launching = true
	next := deploy.Load(t, strings.NewReplacer("name: own,", "name: renamed,", "from: own,", "from: renamed,", "lanes: 1", "lanes: 2").Replace(everyKindOfFunction))
	must(t, w.Deploy(next))
	must(t, w.RunUntilQuiet(day))
	return used
}

func needsOf(c *world.Call, resources stack.Resources) []string {
	queue, _ := resources.Queue(c.Queue)
	on := func(resource string) string { return string(c.Op) + " " + resource }
	inBucket := func(key *string) string { return "${BlobBucket.Arn}/" + strings.SplitAfter(*key, "/")[0] + "*" }
	switch input := c.Input.(type) {
	case *s3.PutObjectInput:
		return []string{on(inBucket(input.Key))}
	case *s3.GetObjectInput:
		// Without the second, S3 answers AccessDenied for an object that is missing.
		return []string{on(inBucket(input.Key)), "s3:ListBucket BlobBucket"}
	}
	switch c.Op {
	case world.Invoke:
		return nil
	case world.Receive: // Lambda refuses a mapping whose role lacks the second
		return []string{on(deploy.ResourceOf(queue)), "sqs:GetQueueAttributes " + deploy.ResourceOf(queue)}
	case world.Count:
		return []string{on(ownQueues + "*")}
	case world.Send, world.Publish, world.Delete, world.HandBack:
		if c.Op == world.Send && c.Queue.Kind == lane.LaneQueue {
			return []string{on(ownQueues + "lane_*")}
		}
		return []string{on(deploy.ResourceOf(queue))}
	}
	return []string{on("StateTable")}
}

// exercise brings each function large packets, dead letters, a redrive, a flush and a tidy.
func exercise(t *testing.T, w *world.World) {
	noise := noiseOf(1 << 20)
	sendBlob := func(name string) {
		w.SendMessage(0, "own", cloud.Message{Body: "{}", Attributes: map[string]string{lane.AttrID: name, lane.AttrSent: fmt.Sprint(world.Epoch.UnixMilli()), lane.AttrBlob: name}})
	}
	for i, start := range []string{`{"id":2,"value":1`, `{"id":2,"value":2`, `{"id":2,"value":"not a number"`, `not JSON`} {
		must(t, w.Config().Blobs().Put(t.Context(), fmt.Sprint(i), fmt.Appendf(nil, `%s,"noise":"%x"}`, start, noise)))
		sendBlob(fmt.Sprint(i))
	}
	sendBlob("missing")
	w.Send(0, "existing", `{"id":3,"value":1}`)
	w.Send(0, "news", `{"value":1}`)
	must(t, w.RunUntilQuiet(day))

	letters, err := w.DeadLetters()
	must(t, err)
	if !slices.ContainsFunc(letters, func(l lane.Letter) bool { return strings.Contains(l.Cause, lane.ErrNoBlob.Error()) }) {
		t.Error("the event whose blob is missing was not set aside")
	}
	for _, letter := range letters {
		must(t, w.Command(day, lane.Command{Kind: lane.Redrive, Letters: []uint64{letter.Number}}, letter.Lane))
	}
	must(t, w.Drain(day))
	must(t, w.RunUntilQuiet(30*day))
}

func noiseOf(size int) []byte {
	noise := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	return noise
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
