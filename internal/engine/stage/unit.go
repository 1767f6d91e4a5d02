package stage

import (
	"errors"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/step"
)

// UnitKind says what begins a unit of work.
type UnitKind string

// The kinds of unit. A Routing unit begins with no actor's code.
const (
	Routing UnitKind = ""
	Event   UnitKind = "event"
	Timer   UnitKind = "timer"
	Reply   UnitKind = "reply"
	Start   UnitKind = "start"
	Flush   UnitKind = "flush"
)

// Unit is a piece of work that succeeds or is tried again as a whole.
type Unit struct {
	Kind  UnitKind
	Actor string
	// These tell it from the actor's other units of its kind.
	Event core.Event
	Text  string
	Due   int64
}

// Name is the same on every attempt at a unit, wherever it is made.
func (u Unit) Name() string {
	return fmt.Sprintf("%s %s %x %x %d", u.Kind, u.Actor, xxhash.Sum64(u.Event), xxhash.Sum64String(u.Text), u.Due)
}

// Terms are how the driver wants a unit to be run.
type Terms struct {
	// Isolated defers all that the unit leads to, so that only its own actor runs.
	Isolated bool
	// Refusal, if set, is the cause with which to set the work aside untried.
	Refusal error
}

// unitOverhead is about the memory that a touched key takes.
const unitOverhead = 256

// do runs one unit, and then whatever that has deferred. N is nil for routing.
func (s *Stage) do(unit Unit, n *node, work func()) error {
	if err := s.doAlone(unit, n, work); err != nil || s.progress.Deferred == 0 {
		return err
	}
	return s.Resume()
}

func (s *Stage) doAlone(unit Unit, n *node, work func()) error {
	terms, err := s.Driver.Before(unit)
	if err != nil {
		return err
	}
	s.isolated = terms.Isolated
	if terms.Refusal == nil {
		work()
	} else {
		s.laneOf(n).Refuse(terms.Refusal)
		work()
		n.lane.Refuse(nil)
	}
	s.answerCollects()
	s.weight += unitOverhead + len(unit.Event)
	if s.storeDeferred(); s.err != nil {
		return s.err
	}
	return s.Driver.After()
}

// Do runs work of the driver's own as a unit. It may call [Stage.Defer].
func (s *Stage) Do(work func()) error { return s.do(Unit{}, nil, work) }

// Feed gives an entry a message. One that is stamped before the watermark of its
// partition is late, even if the entry's clock is further behind. Found is a [Scout]'s, or zero.
func (s *Stage) Feed(entry *pipeline.Actor, m *step.Message, watermark int64, found Findings) error {
	n := &s.nodes[entry.Index]
	if s.team != nil { // a message that is dealt may pin the memory of the events around it
		s.team.weight += len(m.Event)
	}
	// With nothing to commit and no key to find, a unit would only take time.
	if s.Storage == nil && n.passesOn && !entry.Grouped && (n.time == nil || m.Stamp.Time >= max(watermark, n.time.Now) && !n.mustWait(m)) {
		if found.report != nil {
			s.follow(m, found)
		} else {
			s.passOn(n, m)
		}
		s.answerCollects()
		return s.err
	}
	m.Port = entry.Inputs[0].Name
	if err := s.enter(n, m, watermark, func() {}); err != nil {
		return err
	}
	return s.Resume()
}

// Take runs a message that may have been addressed under another pipeline. It
// calls taken within the unit, so that one commit records both.
func (s *Stage) Take(d Delivery, taken func()) error {
	if err := s.takeAlone(d, taken); err != nil {
		return err
	}
	return s.Resume()
}

var errRemoved = errors.New("a deployment removed or renamed the actor while this was on its way")

func (s *Stage) takeAlone(d Delivery, taken func()) error {
	if len(s.Renames) > 0 {
		d.Actor, d.Message.Link = s.Renames.Of(d.Actor), s.Renames.Link(d.Message.Link)
	}
	actor := s.Pipeline.Actor(d.Actor)
	if actor != nil && actor.PortIndex(d.Message.Port) >= 0 {
		return s.enter(&s.nodes[actor.Index], d.Message, step.Unset, taken)
	}
	return s.doAlone(Unit{}, nil, func() {
		defer taken()
		if s.Detour != nil {
			if s.deferred = s.Detour(d.Actor, d.Message); len(s.deferred) > 0 {
				return
			}
		}
		cause := errRemoved
		if actor != nil {
			cause = fmt.Errorf("the actor has no input port %q", d.Message.Port)
		}
		s.setAside(nil, d.Message.SetAside(&pipeline.Actor{Name: d.Actor}, cause, s.Now()))
	})
}

// enter runs the unit that a message begins.
func (s *Stage) enter(n *node, given *step.Message, watermark int64, taken func()) error {
	key, refusal := step.KeyOf(n.actor, n.actor.PortIndex(given.Port), given.Event, given.Key)
	m := &n.message
	*m = *given
	m.Key = key
	takes := refusal == nil && s.Driver.Takes(n.actor, m)
	if takes && n.actor.Timing != nil {
		refusal = s.admit(n, m, watermark)
	}
	runs := takes && refusal == nil && !n.isOutput && !n.passesOn && !n.mustWait(m)
	unit := Unit{Event: m.Event}
	if runs {
		unit.Kind, unit.Actor = Event, n.actor.Name
		// A window that ends now closes before it is given an event.
		for fired := true; fired; {
			var err error
			if fired, err = s.fireTimerOf(n); err != nil {
				return err
			}
		}
	}
	return s.doAlone(unit, n, func() {
		switch taken(); {
		case refusal != nil && n.actor.Timing != nil:
			s.turnAway(n, m, refusal)
		case refusal != nil:
			n.count.In++
			s.setAside(n, m.SetAside(n.actor, refusal, s.Now()))
		case runs:
			s.apply(n, m)
		default:
			s.dispatch(n, m)
		}
	})
}

// Start begins the actors that act before their first event. It takes effect
// once, however often it is called. A timed actor starts with its first event instead.
func (s *Stage) Start(actor *pipeline.Actor) error {
	n := &s.nodes[actor.Index]
	if actor.Timed {
		return nil
	}
	return s.do(Unit{Kind: Start, Actor: actor.Name}, n, func() {
		s.laneOf(n).Start()
		s.pass(n)
	})
}
