package scenarios

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/catalog"
	"github.com/polyp-run/polyp/internal/core/lane"
	"github.com/polyp-run/polyp/internal/core/pipeline"
	"github.com/polyp-run/polyp/internal/sim/cloud"
	"github.com/polyp-run/polyp/internal/sim/world"
)

const (
	// retry is the visibility timeout of a lane's queue under the default template.
	retry = 6 * time.Minute
	day   = 24 * time.Hour
)

// run is a world that fails its test on any error, and remembers what happened.
type run struct {
	*world.World
	t *testing.T
	// secret is the value of any secret parameter.
	secret string
	// cured stops the test actors from making trouble.
	cured    bool
	injected int

	errors  []string
	reports []lane.Report
	calls   []world.Call
}

// current is the run in which the test actors act. So no test here is parallel.
var current *run

func start(t *testing.T, source string, options world.Options) *run {
	t.Helper()
	r := &run{t: t, secret: "first"}
	options.OnError = func(err error) { r.errors = append(r.errors, err.Error()) }
	options.Report = func(report lane.Report) { r.reports = append(r.reports, report) }
	if options.Observe == nil {
		options.Observe = func(c *world.Call) { r.calls = append(r.calls, *c) }
	}
	var err error
	r.World, err = world.New(load(t, source, r.secret), options)
	must(t, err)
	current = r
	t.Cleanup(r.Close)
	return r
}

func load(t *testing.T, source, secret string) *pipeline.Pipeline {
	t.Helper()
	p, err := pipeline.Load([]byte(source), pipeline.Options{
		Builtins: catalog.Builtins(), Custom: testActors, Mode: core.ModeLambda,
		Secret: func(string) (string, error) { return secret, nil },
	})
	must(t, err)
	return p
}

// line is a pipeline of these actors, each written as "NAME, type: …", between
// the ordered input "in" and the ordered output "out".
func line(actors ...string) string {
	actors = slices.Concat([]string{"in, type: input, params: {ordered: true}"}, actors, []string{"out, type: output, params: {ordered: true}"})
	var entries, links []string
	previous := ""
	for _, actor := range actors {
		name, _, _ := strings.Cut(actor, ",")
		if entries = append(entries, "{name: "+actor+"}"); previous != "" {
			links = append(links, fmt.Sprintf("{from: %s, to: %s}", previous, name))
		}
		previous = name
	}
	return fmt.Sprintf("actors: [%s]\nlinks: [%s]\n", strings.Join(entries, ", "), strings.Join(links, ", "))
}

// unordered makes a line's input a standard queue.
func unordered(source string) string { return strings.Replace(source, "{ordered: true}", "{}", 1) }

// windowOf is the actor "it", a count window for each value of k.
func windowOf(n int) string {
	return fmt.Sprintf("it, type: window, params: {method: count, number: %d}, group: {by: k}", n)
}

const (
	tallyByKey = "it, type: tally, group: {by: k}"
	// joined pairs the inputs "a" and "b" by k.
	joined = `
actors:
  - {name: a, type: input, params: {ordered: true}}
  - {name: b, type: input, params: {ordered: true}}
  - {name: it, type: join, params: {ports: [a, b]}, group: {by: k}}
  - {name: out, type: output, params: {ordered: true}}
links: [{from: a, to: it.a}, {from: b, to: it.b}, {from: it, to: out}]
`
)

func (r *run) deploy(source string) {
	r.t.Helper()
	must(r.t, r.Deploy(load(r.t, source, r.secret)))
}

// send sends events to the input "in", now.
func (r *run) send(bodies ...string) { r.Send(r.Now(), "in", bodies...) }

// play sends events, and runs until they are handled.
func (r *run) play(bodies ...string) {
	r.t.Helper()
	r.send(bodies...)
	must(r.t, r.Settle(day))
}

func (r *run) wait(d time.Duration) {
	r.t.Helper()
	must(r.t, r.RunUntil(r.Now()+d))
}

// backlog puts each event in a packet of its own, and keeps the packets from the
// function of a type until all are there, so that it gets them in one batch.
func (r *run) backlog(function string, bodies ...string) {
	r.t.Helper()
	defer r.hold(function)()
	for _, body := range bodies {
		r.send(body)
		r.wait(2 * time.Second)
	}
}

// hold stops a function from polling until release is called.
func (r *run) hold(function string) (release func()) {
	before := r.Fault
	r.Fault = func(c *world.Call) (fault world.Fault) {
		if c.Op == world.Receive && c.Function == function {
			fault.Err = world.ErrThrottled
		}
		return fault
	}
	return func() { r.Fault = before }
}

func (r *run) laneOf(actor, key string) lane.ID {
	return lane.Of(r.Pipeline, r.Pipeline.Actor(actor), key)
}

// keysApart returns keys that are each in another lane of the actor "it".
func (r *run) keysApart(n int) (keys []string) {
	taken := map[lane.ID]bool{}
	for i := 0; len(keys) < n; i++ {
		if key := fmt.Sprint("k", i); !taken[r.laneOf("it", key)] {
			keys, taken[r.laneOf("it", key)] = append(keys, key), true
		}
	}
	return keys
}

func (r *run) status(id lane.ID) lane.Status {
	r.t.Helper()
	status, err := r.Runtime().Status(r.t.Context(), id)
	must(r.t, err)
	return status
}

// batch is one delivery: the ids of its records, and of those that were handed back.
type batch struct{ Records, Failed []string }

// batches lists the deliveries from the lane queue of a type.
func (r *run) batches(function string) (all []batch) {
	for _, c := range r.calls {
		if !invokes(function)(&c) {
			continue
		}
		var b batch
		for _, record := range c.Input.(*events.SQSEvent).Records {
			b.Records = append(b.Records, record.MessageId)
		}
		if response, answered := c.Output.(*events.SQSEventResponse); answered {
			for _, failure := range response.BatchItemFailures {
				b.Failed = append(b.Failed, failure.ItemIdentifier)
			}
		}
		all = append(all, b)
	}
	return all
}

func invokes(function string) func(*world.Call) bool {
	return func(c *world.Call) bool {
		return c.Op == world.Invoke && c.Source == queueOf(function)
	}
}

func on(op world.Op, id lane.ID) func(*world.Call) bool {
	return func(c *world.Call) bool { return c.Op == op && c.Lane == id.String() }
}

// atEachCall runs a script once for each call that it makes, with a fault at that call.
func atEachCall(t *testing.T, fault world.Fault, script func(t *testing.T, hook func(*world.Call) world.Fault)) {
	t.Helper()
	for n, calls := 1, 1; n <= calls && !t.Failed(); n++ {
		calls = 0
		script(t, world.Nth(n, func(*world.Call) bool { calls++; return true }, fault))
		if t.Failed() {
			t.Logf("the fault was at call %d of %d", n, calls)
		} else if calls < 5 {
			t.Fatalf("the script makes only %d calls", calls)
		}
	}
}

var killAfter = world.Fault{Crash: true, Applied: true}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%.3000s", what, diff)
	}
}

// count says how many of the calls so far match.
func (r *run) count(match func(*world.Call) bool) (n int) {
	for i := range r.calls {
		if match(&r.calls[i]) {
			n++
		}
	}
	return n
}

// sentTo lists the packets that have been sent to the lane queue of a type.
func (r *run) sentTo(function string) (bodies []string) {
	for _, c := range r.calls {
		if c.Op == world.Send && c.Queue == queueOf(function) {
			for _, entry := range c.Input.(*sqs.SendMessageBatchInput).Entries {
				bodies = append(bodies, *entry.MessageBody)
			}
		}
	}
	return bodies
}

// inject puts a message for a lane into the queue of a type, as one that SQS has not seen before.
func (r *run) inject(function string, id lane.ID, body string) {
	r.t.Helper()
	r.injected++
	_, err := r.Queue(queueOf(function)).Send(cloud.Message{Group: id.String(), DedupID: fmt.Sprint("injected.", r.injected), Body: body})
	must(r.t, err)
}

func queueOf(function string) lane.Address { return lane.Address{Kind: lane.LaneQueue, Name: function} }
