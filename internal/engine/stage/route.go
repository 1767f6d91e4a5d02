package stage

import (
	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/step"
)

// messageOverhead is about what a message costs beyond its text.
const messageOverhead = 64

// pass takes a node's effects and acts on them.
func (s *Stage) pass(n *node) {
	lane := n.lane
	if err := lane.Err(); err != nil {
		s.fail(err)
		return
	}
	for _, letter := range lane.Dead {
		letter.At = s.Now()
		s.setAside(n, letter)
	}
	for i := range lane.Results {
		s.send(n, &lane.Results[i])
	}
	calls := lane.Calls
	lane.Reset()
	if n.time == nil {
		s.progress.Clock.Due = min(s.progress.Clock.Due, lane.Due())
	} else if n.stateful && lane.Due() <= n.time.in {
		s.stirred = true
	}
	for _, call := range calls {
		s.ask(n, &Call{Call: call, Actor: n.actor.Name})
	}
}

// send takes a node's result along the links from its port.
func (s *Stage) send(from *node, result *step.Result) {
	from.count.Out++
	copies := 0
	for i, link := range from.actor.Links {
		if link.FromPort != result.Port {
			continue
		}
		from.count.Links[i]++
		n := &s.nodes[link.To.Index]
		key, err := step.KeyOf(n.actor, link.ToPort, result.Event, result.Key)
		m := &n.message
		m.Port, m.Link, m.Key, m.Event, m.Origin = n.actor.Inputs[link.ToPort].Name, link.Name, key, result.Event, result.Origin
		if m.Stamp, m.Past = result.Stamp, nil; copies > 0 {
			m.Stamp = result.Stamp.Along(from.actor, copies)
		}
		copies++
		if err == nil {
			s.dispatch(n, m)
			continue
		}
		n.count.In++
		s.setAside(n, m.SetAside(n.actor, err, s.Now()))
	}
}

func (s *Stage) dispatch(n *node, m *step.Message) {
	switch {
	case len(s.deferred) > 0: // nothing may overtake those
		s.deferMessage(n, m)
	case !s.Driver.Takes(n.actor, m):
		if s.weight += len(m.Event) + len(m.Key) + messageOverhead; n.trailed {
			s.keepTrail(n, m)
		}
		s.Driver.Forward(n.actor, m)
	case n.mustWait(m):
		s.hold(n, m)
	case n.isOutput:
		s.output(n, m)
	case n.passesOn:
		s.passOn(n, m)
	case n.transforms && s.transform(n, m):
	case s.catchUp(n):
		s.apply(n, m)
	default:
		s.deferMessage(n, m)
	}
}

func (s *Stage) passOn(n *node, m *step.Message) {
	// Field by field, since a literal is built elsewhere and then copied.
	var r step.Result
	r.Port, r.Key, r.Event, r.Origin, r.Stamp = pipeline.MainOutput, m.Key, m.Event, m.Origin, m.Stamp
	n.count.In++
	s.send(n, &r)
}

// transform runs a pure actor without its lane, and reports false if that must do it over.
func (s *Stage) transform(n *node, m *step.Message) bool {
	if m.Past != nil {
		return false
	}
	results, plain := s.Workers.Of(n.actor).TryTransform(m.Event)
	if !plain {
		return false
	}
	var r step.Result
	r.Port, r.Key, r.Origin = pipeline.MainOutput, m.Key, m.Origin
	n.count.In++
	for i, event := range results {
		if r.Event = event; n.actor.Timed && m.Stamp.Timed() {
			r.Stamp = m.Stamp.Result(n.actor, i)
		}
		s.send(n, &r)
	}
	return true
}

func (s *Stage) output(n *node, m *step.Message) {
	n.count.In++
	s.weight += len(m.Event) + messageOverhead
	s.Driver.Output(n.actor, m)
}

// catchUp fires a node's timers that are due, so that a window which ends now
// closes before it is given an event. It reports whether the unit may go on.
func (s *Stage) catchUp(n *node) bool {
	lane := s.laneOf(n)
	for !s.isolated && !s.Full() && len(s.deferred) == 0 {
		if lane.Due() > lane.Now() || !lane.Tick() {
			return true
		}
		s.pass(n)
	}
	return false
}

func (s *Stage) apply(n *node, m *step.Message) {
	if n.count.In++; n.time != nil && n.stateful {
		s.date(n, m)
	}
	if m.Past != nil && m.Past.Letter != nil {
		s.steer(n, m)
		return
	}
	s.laneOf(n).Apply(m)
	s.pass(n)
	// An event may close many windows, which come one by one, as timers.
	if n.lane.Due() <= n.lane.Now() {
		s.catchUp(n)
	}
}

// setAside is given a nil node for an actor that the pipeline lacks.
func (s *Stage) setAside(n *node, letter step.DeadLetter) {
	if n != nil {
		n.count.Dead++
	}
	if n != nil && s.Storage != nil && letter.Trail == nil {
		letter.Trail = s.trailOf(n, letter.Link, letter.Body)
	}
	s.weight += letter.Weight() + messageOverhead
	s.Driver.SetAside(letter)
}

// SetAside makes a dead letter in a unit of its own, and calls taken within it.
func (s *Stage) SetAside(letter step.DeadLetter, taken func()) error {
	return s.Do(func() {
		var n *node
		letter.Actor, letter.Link = s.Renames.Of(letter.Actor), s.Renames.Link(letter.Link)
		if actor := s.Pipeline.Actor(letter.Actor); actor != nil {
			n = &s.nodes[actor.Index]
		}
		s.setAside(n, letter)
		taken()
	})
}
