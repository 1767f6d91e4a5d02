// Package stage runs a part of a pipeline's graph over one store. A local run is
// one stage, and on AWS each lane holds one.
//
// Work comes in units: a message, a timer, a reply, or a piece of a flush. A unit
// goes as far as it can, depth first and in the order of the links, so results do
// not depend on how input was batched. Between two units nothing is half done,
// and the stage's [Driver] may commit.
package stage

import (
	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/step"
)

// Driver is a stage's surroundings. It must copy a message that it keeps.
type Driver interface {
	// Before and After surround each unit. Either may commit.
	Before(unit Unit) (Terms, error)
	After() error

	// Takes reports whether a message is for this stage. Forward is given any other.
	Takes(to *pipeline.Actor, m *step.Message) bool
	Forward(to *pipeline.Actor, m *step.Message)
	Output(to *pipeline.Actor, m *step.Message)
	SetAside(letter step.DeadLetter)

	// Ask hears of an outside call, and gives it its id. It either answers at once,
	// or returns nil and sees to it that [Stage.Reply] follows.
	Ask(call *Call) *Answer
	// Show reads the visible state of a key that this stage does not take.
	Show(actor *pipeline.Actor, key string) (core.Event, error)
}

// Storage is an ordered map with changes that are not yet committed. Get sees
// those of Put and Remove, and Scan sees none.
type Storage interface {
	step.Backing
	step.Changes
	Remove(key string)
}

// A stage's keys begin with one of these letters, or with one of package step's.
const (
	actorPrefix    = "a" // + actor + NUL + a key of package step
	deferredPrefix = "g" // + depth: a deferred message
	callPrefix     = "q" // + number: an outside call
	waitingPrefix  = "w" // + generation, actor, NUL, stamp and serial: a message that waits for a clock
)

// Progress is what a stage's driver stores for it, beside the Storage.
type Progress struct {
	Clock step.Clock `cbor:"4,keyasint"`
	// Asked numbers the outside calls, and Answered counts those that are done with.
	Asked    uint64 `cbor:"12,keyasint,omitempty"`
	Answered uint64 `cbor:"13,keyasint,omitempty"`
	// Deferred is the depth of the stack of deferred messages.
	Deferred uint64 `cbor:"18,keyasint,omitempty"`

	// Clocks are those of the timed actors. Nobody changes the map once it is here.
	Clocks    map[string]Clock `cbor:"30,keyasint,omitempty"`
	CallTimes callTimes        `cbor:"31,keyasint,omitzero"`
	// Held numbers the messages that were stored to wait for a clock. Those of this Generation
	// still wait, and Stale says that some of an earlier one are left.
	Held       uint64 `cbor:"32,keyasint,omitempty"`
	Generation uint64 `cbor:"33,keyasint,omitempty"`
	Stale      bool   `cbor:"34,keyasint,omitempty"`
}

// Calls counts the outside calls that wait for their replies.
func (p Progress) Calls() int { return int(p.Asked - p.Answered) }

// Config is what a Stage needs.
type Config struct {
	Pipeline *pipeline.Pipeline
	// Actors are those that may run here, upstream first.
	Actors []*pipeline.Actor
	// Whole says that the stage is the only one, and has all keys.
	Whole   bool
	Workers Workers
	Driver  Driver
	// Detour, if set, says where a message goes whose actor the pipeline has lost.
	Detour func(actor string, m *step.Message) []Delivery

	// Renames are applied to each message, call and dead letter that was addressed earlier.
	Renames pipeline.Renames

	// Storage is nil for a stage that holds everything in memory.
	Storage Storage
	// Namesake is the one actor, if any, whose keys have no prefix.
	Namesake string
	// Budget is about how many bytes may come in and go out between two commits.
	Budget int
	// Origin is the start of the wall clock's periods.
	Origin int64
}

// Workers holds an initialised copy of each actor that has run, by index. Stages
// may share it, one at a time.
type Workers []*step.Worker

// Of returns an actor's worker, and runs its Init the first time.
func (w Workers) Of(actor *pipeline.Actor) *step.Worker {
	if w[actor.Index] == nil {
		w[actor.Index] = step.NewWorker(actor)
	}
	return w[actor.Index]
}

// Learn counts the events of other copies of the actors as seen.
func (w Workers) Learn(others Workers) {
	for i, other := range others {
		if other != nil {
			w[i].Learn(other)
		}
	}
}

// Stage is a running stage. It is not for concurrent use, nor for any after an error.
type Stage struct {
	Config
	// progress.Clock.Due is no later than the earliest timer on the wall clock.
	progress Progress
	// nodes is indexed by Actor.Index. The lists are of those that hold state here, of
	// those among them on the wall clock, and of those with a clock of their own.
	nodes                      []node
	stateful, untimed, clocked []*node
	// stirred says that a watermark may allow work.
	stirred bool
	// weight is about the memory that the work since the last Save takes.
	weight int
	// err is a failure to read the Storage.
	err error
	// reclaimed is the past whose call's id was last given back, which only one call may have.
	reclaimed *step.Past

	// team is nil unless an actor's keys are divided.
	team *team

	// keys is room for those that a lane is told of ahead.
	keys [step.WarmAhead]uint64

	// The rest belongs to the unit in hand, and is empty between units.
	isolated bool
	deferred []Delivery
	collects []*Call
}

// node is one actor within a stage.
type node struct {
	actor *pipeline.Actor
	// lane is made when first needed, unless the actor is stateful.
	lane *step.Lane
	// time is nil unless the actor has a clock here.
	time *timing
	// team, if set, has the actor's keys and waiting messages, and moves its clock.
	team *team

	isOutput, stateful, callsOut, readsClock bool
	// passesOn says that the actor is an entry that emits each event as it is.
	passesOn bool
	// transforms says that the actor is pure, and that no unit is ever cut short before it.
	transforms bool
	// trailed says that a message from another stage brings its trail.
	trailed bool
	// message is the one in hand. With no cycles, a node never has two.
	message step.Message
	count   Count
}

// New resumes a stage. Call [Stage.Resume] before any other work.
func New(config Config, progress Progress) *Stage {
	s := &Stage{Config: config, progress: progress, nodes: make([]node, len(config.Pipeline.Actors))}
	for i, actor := range config.Pipeline.Actors {
		s.nodes[i] = node{actor: actor, isOutput: actor.IsOutput(), callsOut: actor.CallsOut()}
	}
	for _, actor := range config.Actors {
		n := &s.nodes[actor.Index]
		n.passesOn = passesOn(actor)
		n.transforms = s.Storage == nil && isPure(actor) && s.Workers.Of(actor).Transforms()
		n.count.Links = make([]int, len(actor.Links))
		if actor.HasClock() || actor.Sorts && s.Whole {
			s.addClock(n)
		}
		if actor.Stateful() {
			s.addState(n)
			n.lane.Renames = s.Renames
		}
	}
	if s.Storage != nil && !s.Whole {
		s.findTrailed()
	}
	return s
}

func passesOn(a *pipeline.Actor) bool { return a.Builtin && a.IsEntry() && !a.Stateful() }

func (s *Stage) addState(n *node) {
	var backing step.Backing
	if s.Storage != nil {
		backing = s.partOf(n.actor.Name)
	}
	n.stateful, s.stateful = true, append(s.stateful, n)
	if !n.actor.Timed {
		n.lane, s.untimed = step.NewLane(s.Workers.Of(n.actor), backing, s.progress.Clock, s.Origin), append(s.untimed, n)
		return
	}
	n.lane, n.readsClock = step.NewLane(s.Workers.Of(n.actor), backing, s.progress.TimeOf(n.actor), 0), n.actor.Depends.Has(core.OnClock)
	n.lane.StartsWithEvent = n.actor.NeedsStart() && s.Driver.Takes(n.actor, &step.Message{})
}

func (s *Stage) laneOf(n *node) *step.Lane {
	if n.lane == nil {
		n.lane = step.NewLane(s.Workers.Of(n.actor), nil, s.progress.Clock, s.Origin)
	}
	if n.time != nil && n.stateful {
		n.lane.SetTime(n.time.Now)
	} else {
		n.lane.SetTime(s.Now())
	}
	return n.lane
}

// Now returns the stage's time on the wall clock.
func (s *Stage) Now() int64 { return s.progress.Clock.Now }

// Progress returns how far the stage has got, whether or not that is saved.
func (s *Stage) Progress() Progress { return s.progress }

// Unanswered is Progress().Calls() without the copy, which is too slow to make for each event.
func (s *Stage) Unanswered() int { return int(s.progress.Asked - s.progress.Answered) }

// Spend counts bytes that the driver holds until the next commit.
func (s *Stage) Spend(bytes int) { s.weight += bytes }

// Full reports whether the budget is spent, so that the driver should commit.
func (s *Stage) Full() bool { return s.Storage != nil && s.weight >= s.Budget }

// Save hands the actors' changes to the Storage. The stage may be used again once
// they are committed.
func (s *Stage) Save() Progress {
	for _, n := range s.stateful {
		n.lane.Save(s.partOf(n.actor.Name))
	}
	s.earliest()
	s.saveClocks()
	s.weight = 0
	return s.progress
}

func (s *Stage) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}
