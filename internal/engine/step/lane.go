// Package step is the step function: one lane of one actor takes a message, a
// timer or a reply, and yields effects and changes. The local run, the simulator
// and the Lambda handlers all drive this code.
//
// A lane has no clock and writes nothing. It reads committed state through a
// [Backing], and [Lane.Save] hands over what has changed since.
package step

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
)

// Never is the due time of a timer that is not set.
const Never = math.MaxInt64

// Origin is where an event was read, if it came from a file.
type Origin struct {
	_    struct{} `cbor:",toarray"`
	File string
	Line int
}

func (o Origin) String() string {
	if o.Line == 0 {
		return o.File
	}
	return fmt.Sprintf("%s:%d", o.File, o.Line)
}

// Result is an event on its way out of an actor.
type Result struct {
	Port   string
	Key    string
	Event  core.Event
	Origin Origin
	Stamp  Stamp
}

// DeadLetter is an event that was set aside. One with no Port did not come from
// an input port, so there is nowhere to redrive it to.
type DeadLetter struct {
	Actor  string `cbor:"1,keyasint"`
	Port   string `cbor:"2,keyasint,omitempty"`
	Link   string `cbor:"3,keyasint,omitempty"`
	Key    string `cbor:"4,keyasint,omitempty"`
	Cause  string `cbor:"5,keyasint"`
	Body   []byte `cbor:"6,keyasint"`
	Origin Origin `cbor:"7,keyasint"`
	At     int64  `cbor:"8,keyasint"`
	Stamp  Stamp  `cbor:"9,keyasint,omitzero"`
	Trail  Trail  `cbor:"10,keyasint,omitempty"`
	// CallID is that of the outside call that failed.
	CallID string `cbor:"11,keyasint,omitempty"`
}

// SetAside makes a dead letter of a message that was meant for an actor.
func (m Message) SetAside(actor *pipeline.Actor, cause error, at int64) DeadLetter {
	letter := DeadLetter{
		Actor: actor.Name, Port: m.Port, Link: m.Link, Key: m.Key,
		Cause: actor.Redacted(cause.Error()), Body: m.Event, Origin: m.Origin, At: at, Stamp: m.Stamp,
	}
	if m.Past != nil {
		return m.Past.amend(letter, actor, cause)
	}
	return letter
}

// Effects is what a lane has produced and its driver has not yet taken.
type Effects struct {
	Results []Result
	Dead    []DeadLetter
	Calls   []Call
}

// Reset empties the effects and keeps their memory.
func (e *Effects) Reset() {
	clear(e.Results)
	e.Results, e.Dead, e.Calls = e.Results[:0], nil, nil
}

// Clock is the little that a lane remembers outside its keys.
type Clock struct {
	_ struct{} `cbor:",toarray"`
	// Now never goes back.
	Now int64
	// Due is no later than the earliest timer.
	Due int64
}

// Lane holds the keys of one lane of one actor.
type Lane struct {
	Effects
	// StartsWithEvent puts off the start of a timed actor until it has an event's time.
	StartsWithEvent bool
	// Renames, if set, are those of the actors whose messages may wait on a port.
	Renames pipeline.Renames

	actor   *pipeline.Actor
	worker  *Worker
	backing Backing
	origin  int64
	now     int64
	horizon int64
	// end is set while the end of input runs the lane's hooks.
	end *int64

	// slots holds every key if there is no backing, and otherwise those touched since the last Save.
	slots table
	// passing stands in for a slot while a stateless actor handles an event.
	passing slot
	// freed is the slot that was emptied last. The next new key reuses it, and its
	// buffer's memory too if that is the same key.
	freed  *slot
	timers timers

	// unprompted stands in for a message while a hook runs that none led to.
	unprompted Message

	cause   cause
	context hookContext
	journal journal
	firing  firingRoom
	// warmth sums what was read to warm the keys, so that the compiler keeps the reading.
	warmth int
	// refusal, while set, makes every hook fail.
	refusal error
	// err is a failure to read the backing. It spoils all since the last Save.
	err error
}

// NewLane resumes a lane. With a nil backing, it holds everything in memory.
// Origin is the start of the clock's periods.
func NewLane(worker *Worker, backing Backing, clock Clock, origin int64) *Lane {
	l := &Lane{actor: worker.actor, worker: worker, backing: backing, origin: origin, now: clock.Now}
	l.context = hookContext{lane: l, maps: map[string]*mapView{}}
	l.forget(clock.Due)
	return l
}

// Err reports a failure to read the backing, after which the lane and its
// effects must be thrown away.
func (l *Lane) Err() error { return l.err }

// Now returns the lane's time.
func (l *Lane) Now() int64 { return l.now }

// SetTime moves the lane's time forward, never back. Call Tick until it reports
// false before the next Apply.
func (l *Lane) SetTime(now int64) { l.now = max(l.now, now) }

// Rewind takes the lane's time back, after the end of input has run it ahead.
func (l *Lane) Rewind(now int64) { l.now = now }

// Refuse makes every hook fail with cause, until it is called with nil. It sets
// aside work that is known to hang or kill the process, without running it.
func (l *Lane) Refuse(cause error) { l.refusal = cause }

var errExited = errors.New("the actor has ended, as its timeout with mode exit asks")

// Apply takes one message. A timed actor that keeps state takes it at the time in
// its stamp, even if it is untimed.
func (l *Lane) Apply(m *Message) {
	l.worker.watch.See(m.Event)
	now := l.beginMessage(m)
	if l.StartsWithEvent {
		l.start(now)
	}
	port := l.actor.PortIndex(m.Port)
	if port < 0 {
		l.setAside(m, cmp.Or(l.refusal, fmt.Errorf("the actor has no input port %q", m.Port)))
		return
	}
	subkey, err := l.admit(m)
	if err != nil {
		l.setAside(m, err)
		return
	}
	s := l.slotFor(m.Key, subkey)
	if l.backing != nil && s != &l.passing && s.empty() {
		l.claimV1Slot(s, port, m.Event)
	}
	if l.actor.Forget > 0 {
		s.heard = now
	}
	switch {
	case s.exited:
		l.setAside(m, errExited)
	case l.actor.Patterns == nil:
		l.startTimeout(s)
		l.handle(s, m, now)
	default:
		l.startTimeout(s)
		l.enqueue(s, port, m, now)
	}
	l.settle(s)
}

func (l *Lane) admit(m *Message) (subkey string, err error) {
	w := l.worker
	if w.admitter == nil && w.subkeyer == nil {
		// A refusal then meets the whole firing, whose poison may be a message that waits.
		return "", nil
	}
	if l.refusal != nil {
		return "", l.refusal
	}
	defer recoverInto(&err)
	if w.admitter != nil {
		if err := w.admitter.Admit(m.Port, m.Event); err != nil {
			return "", err
		}
	}
	if w.subkeyer != nil {
		return w.subkeyer.Subkey(m.Event)
	}
	return "", nil
}

func (l *Lane) handle(s *slot, m *Message, now int64) {
	err := l.transact(s, m, now, func(c core.Context) error { return l.worker.handler.Handle(c, m.Event) })
	if err != nil {
		l.setAside(m, err)
	}
}

func (l *Lane) setAside(m *Message, cause error) {
	letter := m.SetAside(l.actor, cause, l.now)
	if !m.Stamp.Timed() && l.cause.Stamp.Timed() {
		letter.Stamp = l.cause.Stamp
	}
	l.Dead = append(l.Dead, letter)
}

// Start begins an actor that acts before its first event. It takes effect once,
// however often the pipeline is started.
func (l *Lane) Start() { l.start(l.now) }

func (l *Lane) start(now int64) {
	s := l.slotFor("", "")
	if !s.started && l.actor.NeedsStart() {
		s.started = true
		l.startTimeout(s)
		if starter, ok := l.worker.instance.(core.Starter); ok {
			_ = l.runUnprompted(s, "start", now, starter.Start)
		}
	}
	l.settle(s)
}

// runUnprompted runs a hook that no event led to. A failure still leaves a dead
// letter, so that it is not silent.
func (l *Lane) runUnprompted(s *slot, what string, now int64, hook func(core.Context) error) error {
	l.unprompted.Key = s.key
	err := l.transact(s, &l.unprompted, now, hook)
	if err != nil {
		l.setAside(&l.unprompted, fmt.Errorf("%s: %w", what, err))
	}
	return err
}
