// Package deploy turns a pipeline into AWS resources, and those into a SAM project.
package deploy

import (
	"slices"
	"time"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/aws/stack"
	"github.com/polyp-run/polyp/internal/connectors"
	"github.com/polyp-run/polyp/internal/engine/lane"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
)

const (
	defaultTimeout = time.Minute
	startTimeout   = 15 * time.Minute
	// plainBatchSize is the most that a mapping takes from a FIFO queue, or from
	// any queue without a batch window.
	plainBatchSize = 10
	// Lambda's bounds on a mapping's concurrency, and SQS's on maxReceiveCount.
	minConcurrency, maxConcurrency = 2, 1000
	maxReceives                    = 1000
	// visibilityMargin covers the time from a receive to the start of its invocation.
	visibilityMargin = 5 * time.Second
	// outputVisibility is SQS's default. The output's consumer may change it.
	outputVisibility = 30 * time.Second
)

var (
	timerQueue = lane.Address{Kind: lane.TimerQueue}

	headActions = []string{"dynamodb:GetItem", "dynamodb:PutItem"}
	// The start function weighs the keys that a deploy would move.
	startActions = append([]string{"dynamodb:BatchGetItem"}, headActions...)
	laneActions  = append([]string{"dynamodb:BatchGetItem", "dynamodb:BatchWriteItem", "dynamodb:Query"}, headActions...)
	blobActions  = []string{"s3:GetObject", "s3:PutObject"}
)

// Describe returns the resources that a pipeline needs. The SAM template and
// polyp run --endpoint both create exactly these.
func Describe(p *pipeline.Pipeline) stack.Resources { return describe(p, defaultTimeout) }

// description gathers the resources of one pipeline.
type description struct {
	stack.Resources
	p       *pipeline.Pipeline
	timeout time.Duration
}

func describe(p *pipeline.Pipeline, timeout time.Duration) stack.Resources {
	d := description{p: p, timeout: timeout}
	for _, handler := range p.Handlers() {
		d.addActorType(handler)
	}
	d.addTimer()
	d.addStart()
	for _, output := range p.Outputs() {
		d.Queues = append(d.Queues, outputQueue(output))
	}
	return d.Resources
}

func (d *description) laneFunction(handler string) stack.Function {
	f := stack.Function{
		Handler: handler, Timeout: d.timeout,
		Sends: []lane.Address{stack.AnyLane, timerQueue}, Table: laneActions, Bucket: blobActions,
	}
	// The lane of a shard or an object keeps a large outbox in a blob, until it is sent.
	if slices.ContainsFunc(d.p.Entries(), func(entry *pipeline.Actor) bool {
		return entry.ByPosition() && slices.Contains([]string{entry.Type.Name, entry.Stage.Handler, stack.TimerHandler}, handler)
	}) {
		f.Bucket = append(slices.Clip(f.Bucket), "s3:DeleteObject")
	}
	return f
}

// addActorType adds the function and the queues that serve one type's stages and entries.
// An entry's type has a lane queue even with no stage, since CloudFormation would take
// the right to read that queue from a function that stays before it could be emptied.
func (d *description) addActorType(handler string) {
	f, lanes := d.laneFunction(handler), 0
	f.Secrets = secretsOf(d.p, d.p.ActorsOf(handler))
	for _, s := range d.p.Widest().Stages {
		if s.Handler == handler {
			lanes += s.Lanes
		}
	}
	for _, s := range d.p.Stages {
		if s.Handler != handler {
			continue
		}
		for _, output := range s.Outputs {
			letSend(&f, output)
		}
	}
	for _, entry := range d.p.Entries() {
		if entry.Type.Name != handler {
			continue
		}
		queue, batch := inputQueue(entry)
		batch.Concurrency, batch.Capped = d.p.Lanes, !queue.FIFO
		if entry.Stage.Direct {
			batch.Concurrency, batch.Capped = 1, true // they would only race for one head
		}
		// Each invocation at once gathers a batch of its own. With room for the most lanes, a quiet stack would pay for many small ones.
		if d.p.Auto && entry.IsInput() && entry.Stream() == "" {
			batch.Capped, batch.Scales = true, true
		}
		// Its own queue is where requests wait during a deployment, and where the rest of a long object waits its turn.
		if d.feed(&f, queue, batch); handler == connectors.BroadcastType.Name || entry.ByPosition() && entry.Stream() == "" {
			f.Sends = append(f.Sends, queue.Address)
		}
		if feed, has := feedOf(entry); has {
			f.Feeds = append(f.Feeds, feed)
		}
		f.Grants = append(f.Grants, readGrants(entry)...)
	}
	for _, a := range d.p.ActorsOf(handler) {
		if !a.IsEntry() || a.Type.Name == handler {
			f.Grants = append(f.Grants, mskGrants(a)...)
		}
	}
	own := stack.Queue{Address: lane.Address{Kind: lane.LaneQueue, Name: handler}, FIFO: true}
	d.feed(&f, own, stack.Mapping{BatchSize: plainBatchSize, Concurrency: lanes})
	d.Functions = append(d.Functions, f)
}

// addTimer adds the function that passes on wake-ups and keeps event time. It also hands lanes over to a
// new deployment, and so may send whatever an earlier one has left unsent.
func (d *description) addTimer() {
	f := d.laneFunction(stack.TimerHandler)
	for _, output := range d.p.Outputs() {
		letSend(&f, output)
	}
	for _, source := range d.p.TimedSources() {
		f.Watches = append(f.Watches, lane.Address{Kind: lane.InputQueue, Name: source.Name})
		if source.Stream() != "" {
			f.Grants = append(f.Grants, lookGrant(source))
		}
	}
	for _, entry := range d.p.Entries() {
		if entry.Stream() != "" { // see stack.ReportQueue
			f.Sends = append(f.Sends, lane.Address{Kind: lane.InputQueue, Name: entry.Name})
		}
	}
	f.Scales = slices.ContainsFunc(d.Functions, func(other stack.Function) bool {
		return slices.ContainsFunc(other.Mappings, func(m stack.Mapping) bool { return m.Scales })
	})
	d.feed(&f, stack.Queue{Address: timerQueue}, stack.Mapping{BatchSize: plainBatchSize, Concurrency: d.p.Widest().Lanes})
	d.Functions = append(d.Functions, f)
}

// addStart adds the function that CloudFormation calls at the end of a deploy: see functions.Launch.
func (d *description) addStart() {
	f := stack.Function{Handler: stack.StartHandler, Timeout: startTimeout, Table: startActions, Sends: []lane.Address{timerQueue}, Counts: true}
	if slices.ContainsFunc(d.p.Actors, (*pipeline.Actor).NeedsStart) {
		f.Sends = append(f.Sends, stack.AnyLane)
	}
	for _, a := range d.p.Actors {
		if _, hooked := a.Type.Actor.(core.PreSpawnIniter); hooked {
			f.Secrets = appendNew(f.Secrets, secretsOf(d.p, []*pipeline.Actor{a})...)
		}
	}
	d.Functions = append(d.Functions, f)
}

// feed adds a queue and maps it to a function, with settings that agree.
func (d *description) feed(f *stack.Function, queue stack.Queue, m stack.Mapping) {
	m.Queue, m.ReportBatchItemFailures = queue.Address, true
	m.Concurrency = min(max(m.Concurrency, minConcurrency), maxConcurrency)
	f.Mappings = append(f.Mappings, m)

	// A function that fails hands its messages back itself, so this is only how long
	// those of a dead one wait. AWS advises six timeouts, to spare receives under
	// throttling, but then poison would hold up its lane for most of an hour.
	queue.Visibility = f.Timeout + m.BatchWindow + visibilityMargin
	// SQS counts a receive even when no handler ran, so the count is as high as
	// it can be while a message still moves well before it would expire.
	queue.MaxReceives = min(int(stack.Retention/2/max(queue.Visibility, stack.LongestRetry)), maxReceives)
	d.Queues = append(d.Queues, queue)
}

func addressOf(output *pipeline.Actor) lane.Address {
	return lane.Address{Kind: lane.OutputQueue, Name: output.Name}
}

func appendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
