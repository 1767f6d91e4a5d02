package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// dice make a seed's choices.
type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) between(least, most int) int { return least + d.IntN(most-least+1) }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// plan is a random pipeline with its workload.
type plan struct {
	dice
	// first is deployed before any event, and updates follow under traffic.
	first   version
	updates []update
	// resizes are when a stack with lanes: auto is ordered to take another number.
	resizes []time.Duration
	branch  *branch
	// pace is the longest pause between two events of a burst.
	pace time.Duration
	// damage is what happens to some packets, or "".
	damage damage
	// patient runs wait for every timer. The others are drained, and may have timers
	// so long that results do not rest on them.
	patient bool
	// outlastsFlush says that short timers will drop state after a flush has tidied.
	outlastsFlush bool
	// long asks for many events of one key.
	long bool
	// flaw is how the actor fragile fails on some events until it is mended, or "".
	flaw flaw

	actors, links []string
	stages        []*stage
	streams       []*stream
	sends         []send
	// broken are the input names and bodies of the events that are not JSON.
	broken []string
	// kinds names the kinds of stage that were used.
	kinds []string
}

const (
	// never is longer than any run.
	never    = "1000h"
	topicARN = "arn:aws:sns:us-east-1:000000000000:"
)

func newPlan(d dice) *plan {
	p := &plan{dice: d, first: version{lanes: pick(d, 1, 2, 2, 2, 3), fuse: pick(d, fusions...)}, patient: d.oneIn(2)}
	redeployed, resized := d.oneIn(3), d.oneIn(3)
	if redeployed || resized {
		p.first.branch, p.pace = pick(d, noBranch, pick(d, branchKinds...)), pick(d, 0, 20*time.Millisecond, 600*time.Millisecond, 5*time.Second)
	}
	// A flush and a handover both take a lane's queue to be in order, so neither meets a gap.
	if p.patient && !redeployed && !resized && d.oneIn(3) {
		p.damage = pick(d, gapFilled, gapLeft)
	} else if d.oneIn(10) {
		p.damage = strayCopy
	}
	// The model could not tell a flawed event that was lost from one that was redriven.
	if p.damage != gapLeft && d.oneIn(4) {
		p.flaw = pick(d, refuses, refuses, refuses, panics, dies, hangs)
	}
	var kinds []stageKind
	for length := pick(d, 1, 1, 2, 2, 3); len(kinds) < length; {
		if kind := pick(d, stageKinds...); p.patient || !kind.needsPatience {
			kinds, p.long = append(kinds, kind), p.long || kind.needsHistory
		}
	}
	if p.patient && d.oneIn(6) {
		kinds = slices.Insert(kinds, d.IntN(len(kinds)+1), poisonTimer)
	}
	ready := []*stream{p.source("in", p.flaw)}
	input := p.streams[0]
	if d.oneIn(7) {
		ready = append(ready, p.source("more", ""))
	}
	for _, kind := range kinds {
		from, other := pick(d, ready[len(ready)-1], pick(d, ready...)), pick(d, ready...)
		p.kinds = append(p.kinds, kind.name)
		if out := kind.add(p, from, other); out.plain {
			ready = append(ready, out)
		}
	}
	for _, s := range p.streams {
		if s.output == "" && (!s.consumed || d.oneIn(8) && strings.Contains(s.from, "_")) {
			p.show(s, !d.oneIn(4))
		}
	}
	p.branch = &branch{from: pick(d, input, pick(d, ready...)), kind: p.first.branch, added: map[branchKind]bool{}, removed: map[branchKind]bool{}}
	if redeployed {
		p.addUpdates()
	}
	if resized {
		p.addResizes()
	}
	return p
}

// source adds an input, and what it takes to give its events a known order.
func (p *plan) source(name string, f flaw) *stream {
	s := &stream{from: name, order: pick(p.dice, unordered, perKey, total), plain: true}
	params, topic := "ordered: true", topicARN+name+".fifo"
	if s.order == unordered {
		params, topic = pick(p.dice, "batchWindow: 0s", "batchWindow: 1s", "batchWindow: 20s, batchSize: 7"), topicARN+name
	}
	viaTopic := p.oneIn(6)
	if viaTopic {
		params += fmt.Sprintf(", topic: %q", topic)
	}
	p.actors = append(p.actors, fmt.Sprintf("{name: %s, type: input, params: {%s}}", name, params))
	p.streams = append(p.streams, s)
	p.addWorkload(s, f, !viaTopic)
	if f != "" {
		s = addFragile(p, s)
	}
	if p.oneIn(3) {
		s = addStateless(p, s, nil)
	}
	if s.order == unordered {
		s = addTally(p, s, nil)
	}
	return s
}

// add adds an actor. Each of ports takes the stream in its place.
func (p *plan) add(s *stage, actorType, spec string, ports ...string) *stream {
	s.name, s.ports = fmt.Sprintf("%s_%d", actorType, len(p.stages)), ports
	s.out = &stream{from: s.name, order: total, plain: true}
	if s.grouped {
		spec, s.out.order = spec+", group: {by: k}", perKey
	}
	p.actors = append(p.actors, fmt.Sprintf("{name: %s, type: %s, %s}", s.name, actorType, spec))
	for i, input := range s.inputs {
		to := s.name
		if len(ports) > 0 {
			to += "." + ports[i]
		}
		p.link(input, to)
	}
	p.stages, p.streams = append(p.stages, s), append(p.streams, s.out)
	if s.hinted {
		p.show(s.out, true)
	}
	return s.out
}

// stateful begins a stage, which can do without a key only if its inputs have a total order.
func (p *plan) stateful(model func(*part), inputs ...*stream) *stage {
	grouped := slices.ContainsFunc(inputs, func(s *stream) bool { return s.order != total }) || !p.oneIn(3)
	return &stage{grouped: grouped, inputs: inputs, model: model}
}

// stateless adds an actor that keeps the order of its input.
func (p *plan) stateless(from *stream, actorType, params string, model func(*part)) *stream {
	out := p.add(&stage{inputs: []*stream{from}, model: model}, actorType, "params: {"+params+"}")
	out.order = from.order
	return out
}

// addSide links a stage's second port to an output.
func (p *plan) addSide(s *stage, port string) {
	s.side = &stream{from: s.name + "." + port, order: s.out.order}
	p.streams = append(p.streams, s.side)
	p.show(s.side, true)
}

func (p *plan) link(from *stream, to string) {
	from.consumed = true
	p.links = append(p.links, fmt.Sprintf("{from: %s, to: %s}", from.from, to))
}

// show links a stream to an output of its own.
func (p *plan) show(s *stream, inOrder bool) {
	s.output, s.inOrder = "out-"+strings.ReplaceAll(s.from, ".", "-"), inOrder
	params, topic := fmt.Sprint("ordered: ", inOrder), topicARN+s.output
	if inOrder {
		topic += ".fifo"
	}
	if p.oneIn(8) {
		params += fmt.Sprintf(", topic: %q", topic)
	}
	p.actors = append(p.actors, fmt.Sprintf("{name: %s, type: output, params: {%s}}", s.output, params))
	p.link(s, s.output)
}

// file returns a version's pipeline file.
func (p *plan) file(v version) string {
	actors, links := p.branch.lines(v.branch)
	return v.rename(fmt.Sprintf("lanes: %s\nfuse: %s\nactors:\n  - %s\nlinks:\n  - %s\n",
		v.spellLanes(), v.fuse, strings.Join(slices.Concat(p.actors, actors), "\n  - "), strings.Join(slices.Concat(p.links, links), "\n  - ")))
}
