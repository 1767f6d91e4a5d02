package scenarios

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/polyp-run/polyp/internal/engine/lane"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/step"
	"github.com/polyp-run/polyp/internal/sim/world"
)

const askByKey = "it, type: httpclient, group: {by: k}, params: {url: 'http://service.invalid', method: POST}"

// busyServer echoes events, but has one wait as often as it is told to.
type busyServer struct {
	event string
	times int
	wait  time.Duration
	// tries are the times at which that event came, and ids those that it came under.
	tries []time.Duration
	ids   map[string]bool
}

func (s *busyServer) answer(_ *pipeline.Actor, id string, request core.Event) (core.Event, error) {
	if string(request) != s.event {
		return request, nil
	}
	if s.tries, s.ids[id] = append(s.tries, current.Now()), true; len(s.tries) > s.times {
		return request, nil
	}
	return nil, &step.TryLater{Cause: "busy", Wait: s.wait.Milliseconds(), Limit: time.Hour.Milliseconds()}
}

func busy(event string, times int, wait time.Duration) *busyServer {
	return &busyServer{event: event, times: times, wait: wait, ids: map[string]bool{}}
}

func TestAPostponedCallHoldsUpOnlyItsKeyAndNoFunction(t *testing.T) {
	for _, settings := range []string{"lanes: 1\nfuse: false\n", "lanes: 1\nfuse: all\n"} {
		server := busy(event("a", 1), 2, 20*time.Minute)
		r := start(t, settings+line(askByKey), world.Options{Call: server.answer})
		r.send(event("a", 1), event("a", 2), event("b", 1))
		r.wait(time.Minute)
		r.send(event("a", 3), event("b", 2))
		r.wait(time.Minute)
		r.expect(event("b", 1), event("b", 2))

		before := len(r.reports)
		r.wait(15 * time.Minute)
		equal(t, "visits while the lane waits", len(r.reports)-before, 0)

		r.wait(25 * time.Minute)
		r.expect(event("b", 1), event("b", 2), event("a", 1), event("a", 2), event("a", 3))
		r.expectDead()
		equal(t, "errors", r.errors, nil)
		equal(t, "ids", len(server.ids), 1)
		for i, at := range server.tries {
			equal(t, "the time of a try", at.Truncate(time.Minute), time.Duration(i)*20*time.Minute)
		}
	}
}

func TestACallIsPostponedNoFurtherThanItsLimit(t *testing.T) {
	server := busy(event("a", 1), 100, 25*time.Minute)
	r := start(t, line(askByKey), world.Options{Call: server.answer})
	r.send(event("a", 1), event("a", 2))
	r.wait(2 * time.Hour)
	r.expect(event("a", 2))
	r.expectDead(letter{"it", "past its limit of 1h", event("a", 1)})
	equal(t, "tries", len(server.tries), 3)
}

func TestAPostponedCallMovesWithItsKey(t *testing.T) {
	server := busy(event("a", 1), 1, 30*time.Minute)
	r := start(t, "lanes: 1\n"+line(askByKey), world.Options{Call: server.answer})
	r.send(event("a", 1), event("a", 2))
	r.wait(time.Minute)
	r.deploy("lanes: 7\n" + line(askByKey))
	r.wait(20 * time.Minute)
	r.expect()
	r.wait(20 * time.Minute)
	r.expect(event("a", 1), event("a", 2))
	equal(t, "ids", len(server.ids), 1)
}

func TestARedrivenCallKeepsItsID(t *testing.T) {
	eachPlan(t, func(t *testing.T, settings string) {
		var ids []string
		r := start(t, settings+line(askByKey), world.Options{Call: func(_ *pipeline.Actor, id string, request core.Event) (core.Event, error) {
			if ids = append(ids, id); len(ids) == 1 || len(ids) == 3 {
				return nil, errors.New("no reply")
			}
			return request, nil
		}})
		r.play(event("a", 1), event("a", 1))
		for range 2 {
			r.settle(lane.Redrive, r.expectDead(letter{"it", "no reply", event("a", 1)}))
		}
		r.expect(event("a", 1), event("a", 1))
		if ids[1] == ids[0] || ids[2] != ids[0] || ids[3] != ids[0] {
			t.Errorf("the ids were %q", ids)
		}
	})
}

func TestAFlushWaitsForAPostponedCall(t *testing.T) {
	server := busy(event("a", 1), 1, 10*time.Minute)
	sum := "sum, type: window, group: {by: k}, params: {method: count, number: 9, partial: true}"
	r := start(t, line(askByKey, sum), world.Options{Call: server.answer})
	r.send(event("a", 1), event("a", 2))
	r.wait(time.Minute)
	must(t, r.Command(time.Hour, lane.Command{Kind: lane.Flush, Actor: "it"}, r.laneOf("it", "a")))
	equal(t, "tries", len(server.tries), 2)
	must(t, r.Drain(time.Hour))
	r.expect(window("a", event("a", 1), event("a", 2)))
	r.expectDead()
}

func TestAPostponedCallHoldsTheWatermark(t *testing.T) {
	eachPlan(t, func(t *testing.T, settings string) {
		want := minutes{}
		server := busy(want.add("a", 59*time.Second), 1, 10*time.Minute)
		r := start(t, settings+timedLine(strings.Replace(askByKey, "it,", "ask,", 1), perMinute), world.Options{Call: server.answer})
		r.Send(time.Minute, "in", server.event)
		r.flow(want, 0, 3*time.Minute, 20*time.Second)
		r.finish()
		r.expectAnyOrder(want.results()...)
		r.expectDead()
	})
}

func TestCallsInFlightFollowARenaming(t *testing.T) {
	for _, name := range []string{"postponed", "being made"} {
		for _, lanes := range []string{"lanes: 1\n", "lanes: 3\n"} {
			t.Run(name+", "+lanes, func(t *testing.T) {
				server := busy(event("a", 1), 0, 30*time.Minute)
				answer := func(actor *pipeline.Actor, id string, request core.Event) (core.Event, error) {
					if name == "postponed" {
						server.times = 1
					} else if len(server.tries) == 0 {
						defer func() { _ = current.Sleep(20 * time.Second) }() // the reply comes after the fence
					}
					return server.answer(actor, id, request)
				}
				r := start(t, "lanes: 1\n"+line(askByKey), world.Options{Call: answer})
				r.send(event("a", 1), event("a", 2))
				r.wait(2 * time.Second)
				r.expect()
				r.deploy(lanes + line(renamed(askByKey, "ask")))
				r.send(event("a", 3))
				r.wait(time.Hour)
				r.expect(event("a", 1), event("a", 2), event("a", 3))
				r.expectDead()
				equal(t, "tries, and their ids", []int{len(server.tries), len(server.ids)}, []int{2, 1})
			})
		}
	}
}
