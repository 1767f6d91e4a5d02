package sim

import (
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/polyp-run/polyp/internal/engine/lane"
	"github.com/polyp-run/polyp/internal/sim/cloud"
	"github.com/polyp-run/polyp/internal/sim/world"
)

const (
	objectContinued = "seen: object continued by another invocation"
	outboxBlob      = "seen: outbox in a blob"
	refusedResult   = "seen: result that a table refused"
	olderResult     = "seen: result that a table found too old"
	badRecord       = "seen: bad record"
)

// TestStreamSeeds holds streams, objects and sinks, under faults and deployments, against a model.
func TestStreamSeeds(t *testing.T) {
	all := runSeeds(t, "soak-streams", simulateStreams)
	if t.Failed() || *seedCount < 400 || *tracing {
		return
	}
	wanted := []string{
		"seeds: on arrival time", "seeds: live", "seeds: of the past", "deploy: more lanes", "deploy: fewer lanes", "deploy: rollback",
		"source: a CSV object", "source: a gzipped object", "fault: object notified twice", objectContinued,
		"fault: shard split", "fault: shards merged", "fault: shard rolled over", heldShard, failingShard, emptyShard,
		splitBatch, twoOnAShard, oldBatch, expiryByLambda, outboxBlob, refusedResult, olderResult, badRecord,
	}
	if *seedCount >= 2000 {
		wanted = append(wanted, otherBounds, expiryByAge, "fault: "+overtaken, "fault: half-failed batch to a stream", "fault: half-failed batch to a bus")
	}
	for _, kind := range faultKinds {
		if kind.name != overtaken {
			wanted = append(wanted, "fault: "+kind.name)
		}
	}
	for _, kind := range sourceKinds {
		wanted = append(wanted, "source: "+string(kind))
	}
	for _, kind := range sinkKinds {
		wanted = append(wanted, "sink: "+string(kind))
	}
	requireAll(t, all, append(wanted, resizeCoverage...))
	if outside := all[outsideTheRule]; outside > int(*seedCount)/100 {
		t.Errorf("%d seeds could not be checked", outside)
	}
}

// streamRun is one seed's.
type streamRun struct {
	*run
	p       *streamPlan
	lost    lossWatch
	batches batchWatch
	// sentLate says that a source's lane sent packets from its own queue, after a day.
	sentLate bool
	calls    int
}

func simulateStreams(seed uint64, trace io.Writer) (counts, string) {
	return guarded(trace, func(r *run) {
		c, p := r.watch.counts, newStreamPlan(dice{rand.New(rand.NewPCG(seed, 0x7368617264))})
		r.plan, r.current, r.saboteur = p.plan, p.first, newSaboteur(p.plan, c)
		r.saboteur.mayOvertake = r.saboteur.mayOvertake && !p.timed
		s := &streamRun{run: r, p: p, batches: batchWatch{c, map[string][]world.Call{}}}
		r.deploy(seed, s.adjust)
		p.describe(c)
		s.play()
	})
}

func (p *streamPlan) describe(c counts) {
	c["seeds: fuse "+p.first.fuse]++
	c["source: "+string(p.source)]++
	switch {
	case p.live:
		c["seeds: live"]++
	case p.timed:
		c["seeds: of the past"]++
	default:
		c["seeds: on arrival time"]++
	}
	if len(p.updates) > 0 {
		c["seeds: redeployed"]++
	}
	for _, s := range p.sinks {
		c["sink: "+string(s.kind)]++
	}
}

func (s *streamRun) adjust(options *world.Options) {
	s.p.adjust(options, s.watch.counts)
	strike, observe := options.Fault, options.Observe
	options.CountLag = pick(s.dice, 0, time.Minute)
	options.Fault = func(c *world.Call) world.Fault {
		fault := strike(c)
		if s.p.timed || s.p.expires {
			fault.Skew = min(max(fault.Skew, -2*time.Second), 2*time.Second) // as docs/time.md assumes
		}
		if s.p.ordersByClocks() {
			fault.Skew = 0
		}
		// What a straggler still takes of records that Lambda has given up on is in no order.
		if s.p.expires && c.Source.Kind == lane.InputQueue {
			fault.Freeze, fault.Repeat = 0, 0
		}
		return fault
	}
	options.Observe = func(c *world.Call) {
		s.lost.observe(c)
		s.batches.observe(c)
		s.count(c)
		observe(c)
	}
}

// mostCalls is far more than any seed needs.
const mostCalls = 100_000

func (s *streamRun) count(c *world.Call) {
	if s.calls++; s.calls == mostCalls {
		failf("progress: not finished after %d calls", mostCalls)
	}
	switch all := s.watch.counts; {
	case c.Op == world.Send && c.Queue.Kind == lane.InputQueue && s.p.source == fromObjects:
		all[objectContinued]++
	case c.Op == world.Send && c.Queue.Kind == lane.LaneQueue && c.Source.Kind == lane.LaneQueue && strings.HasPrefix(c.Lane, "in/") && c.At > 24*time.Hour:
		s.sentLate = true
	case c.Op == world.PutObject && isOutbox(c.Key):
		all[outboxBlob]++
	case c.Op == world.PutItem && c.External.Service != "" && c.Err != nil && strings.Contains(c.Err.Error(), "ConditionalCheckFailed"):
		all[olderResult]++
	case c.Fault.Refuse != nil && (c.Op == world.PutRecords || c.Op == world.PutEvents):
		all["fault: half-failed batch to a "+string(c.External.Service)]++
	}
}

func isOutbox(key string) bool { return strings.HasPrefix(key, "blobs/outbox/") }

func (s *streamRun) play() {
	w, p := s.world, s.p
	if p.source.hasShards() {
		p.troubleShards(s.run)
	}
	p.produce(w, s.watch.counts)
	s.schedule(p.updates)
	s.scheduleResizes()
	if p.patient || p.timed || p.expires { // Lambda's report of an expiry waits on the timer queue
		must(w.RunUntilQuiet(limit))
	}
	if !p.patient {
		s.drain()
	}
	letters, err := w.DeadLetters()
	must(err)
	if !p.keepsOrder() && s.lost.twice && slices.ContainsFunc(letters, func(l lane.Letter) bool { return strings.Contains(l.Cause, "is late") }) {
		s.watch.counts[outsideTheRule]++
		return
	}
	if letters = p.checkExpiry(w, &s.batches, letters); s.wasOvertakenAfterExpiry() {
		s.watch.counts[outsideTheRule]++
	} else {
		s.checkSinks(letters)
	}
	s.checkGarbage()
}

// wasOvertakenAfterExpiry reports whether a batch that Lambda gave up on had been committed and
// not sent, while its shard had children. Their events may then come first, and order is not promised.
func (s *streamRun) wasOvertakenAfterExpiry() bool {
	return s.p.tallied && slices.ContainsFunc(s.world.Expired, func(loss world.Loss) bool {
		stream := s.world.Stream("in")
		closed := slices.ContainsFunc(stream.Shards, func(shard *cloud.Shard) bool { return shard.ID == loss.Shard && shard.IsClosed() })
		return loss.Reported && closed && s.sentLate
	})
}

func (s *streamRun) checkSinks(letters []lane.Letter) {
	w, p, c := s.world, s.p, s.watch.counts
	var got, due []string
	for _, l := range letters {
		if got = append(got, firstName(l.Actor)+" "+string(l.Body)); strings.Contains(l.Cause, "is late") || l.Actor == "in" && !strings.Contains(string(l.Body), "broken") {
			failf("dead letters: %s set %.300s aside: %s", l.Actor, l.Body, l.Cause)
		}
	}
	facts := p.facts(w)
	c["seen: event"] += len(facts)
	want := p.expected(facts)
	for _, sink := range p.sinks {
		for _, body := range p.checkSink(w, sink, want) {
			due = append(due, sink.name+" "+body)
			c[refusedResult]++
		}
		c["seen: result"] += len(w.Outputs(sink.name))
	}
	for _, one := range p.parcels {
		for _, body := range one.broken {
			if !s.hasExpired(body) || slices.Contains(got, "in "+body) {
				due = append(due, "in "+body)
				c[badRecord]++
			}
		}
	}
	slices.Sort(got)
	if slices.Sort(due); !slices.Equal(got, due) {
		failf("dead letters: there are\n   %.300q\nand should be\n   %.300q", got, due)
	}
	if lost := w.Undelivered(true).Len() + w.Undelivered(false).Len(); lost > 0 {
		failf("progress: the queues gave up on %d messages", lost)
	}
	if p.source.hasShards() && slices.ContainsFunc(w.Stream("in").Shards, func(shard *cloud.Shard) bool { return len(shard.Records) == 0 }) {
		c[emptyShard]++
	}
}

func (s *streamRun) hasExpired(body string) bool {
	return slices.ContainsFunc(s.world.Expired, func(loss world.Loss) bool {
		return slices.ContainsFunc(loss.Records, func(r cloud.Record) bool { return string(r.Data) == body })
	})
}

// checkGarbage lets the blobs of failed attempts wait for the bucket's expiry.
func (s *streamRun) checkGarbage() {
	w, c := s.world, s.watch.counts
	flushed := !s.patient || s.saboteur.outlivedLambda()
	if flushed {
		w.Fault = nil
		s.awaitOneLane()
		must(w.Drain(limit))
		s.flushOtherLanes()
	}
	s.checkStore(&expectation{}, flushed)
	if s.saboteur.rarity > 0 || c["seen: lost race"] > 0 || s.hasHandovers() {
		return
	}
	for key := range w.Cloud.S3.Objects(world.Stack) {
		if isOutbox(key) {
			failf("garbage: %s is left, and nothing has failed", key)
		}
	}
}
