//go:build deploy && linux

package e2e

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/polyp-run/polyp/internal/aws/operate"
	"github.com/polyp-run/polyp/internal/catalog"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
)

// TestChangingLanesAndFuse starts with the whole shop in its input function, spreads
// it over a function for each type, and joins it again. Each time, orders wait and a window is half full.
func TestChangingLanesAndFuse(t *testing.T) {
	s := newShop(t, enforced)
	planned := func(settings string) string { return edit(t, s.source, "lanes: 2", settings) }
	s.build(planned("lanes: 1\nfuse: all"))
	s.deploy("Orders=" + s.topic)
	equal(t, false, s.hasQueue("shop_lane_join.fifo"))
	s.order("north", "A", "B", "C", "D", "E", "F", "G")
	s.pay("A", "1")
	s.pay("B", "2")
	s.pay("C", "3")
	s.expect("TotalsOutput", `{"cents":300,"key":"north"}`)
	s.await("match", "held", 4)

	s.build(planned("lanes: 3\nfuse: false"))
	s.deploy()
	equal(t, true, s.hasQueue("shop_lane_join.fifo"))
	s.pay("D", "4")
	s.expect("TotalsOutput", `{"cents":700,"key":"north"}`)
	s.pay("E", "5")
	s.await("match", "held", 2)

	t.Log("This update deletes queues, so the start function waits for them to stay empty.")
	s.build(planned("lanes: 1\nfuse: all"))
	s.deploy()
	equal(t, false, s.hasQueue("shop_lane_join.fifo"))
	s.pay("F", "6")
	s.expect("TotalsOutput", `{"cents":1100,"key":"north"}`)
	s.operate("drain")
	s.expect("UnpaidOutput", `{"port":"order","reason":"expired","event":{"id":"G","shop":"north"},"key":"G"}`)
}

// TestASplitRaisesTheInputsConcurrency orders the split, since a load that calls for one would depend on the machine's speed.
func TestASplitRaisesTheInputsConcurrency(t *testing.T) {
	// MiniStack holds GetEventSourceMapping against the right to list all mappings, which AWS does not ask for.
	p := newAccount(t, ignored).newProject("pairs")
	p.build(`
name: pairs
fuse: all
lanes: auto
actors:
  - {name: in, type: input, params: {clock: arrival}}
  - {name: pair, type: window, group: {by: k}, params: {method: count, number: 2, aggregate: {sum: sum(n)}}}
  - {name: out, type: output}
links: [{from: in, to: pair}, {from: pair, to: out}]`)
	p.deploy()
	concurrency := func() int64 {
		return p.call("lambda", "list_event_source_mappings", object{}).Get(`EventSourceMappings.#(EventSourceArn%"*_in_in").ScalingConfig.MaximumConcurrency`).Int()
	}
	equal(t, 2, concurrency())
	p.send("InInput", `{"k":"a","n":1}`, `{"k":"b","n":2}`, `{"k":"c","n":3}`)
	p.await("pair", "held", 3)

	account, err := operate.Emulator(t.Context(), "http://127.0.0.1:"+p.port, region)
	must(t, err)
	stack, err := operate.Open(t.Context(), account, p.name, pipeline.Options{Builtins: catalog.Builtins()})
	must(t, err)
	must(t, stack.Runtime().Resize(t.Context(), 4))
	eventually(t, "the mapping has a concurrency of 4", func() bool { return concurrency() == 4 })
	p.operate("reset", "pair", "c", "--yes")
	p.send("InInput", `{"k":"a","n":10}`, `{"k":"b","n":20}`, `{"k":"c","n":30}`, `{"k":"c","n":40}`)
	p.expect("OutOutput", `{"sum":11,"key":"a"}`, `{"sum":22,"key":"b"}`, `{"sum":70,"key":"c"}`)
}

func (a *account) hasQueue(name string) bool {
	queues, err := a.SQS.ListQueues(a.t.Context(), &sqs.ListQueuesInput{QueueNamePrefix: &name})
	must(a.t, err)
	return len(queues.QueueUrls) > 0
}
