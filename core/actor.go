package core

import "context"

// ActorType declares a kind of actor, once. Decoding, validation, polyp actors,
// the JSON Schema, the reference and the editor's forms all come from it.
type ActorType struct {
	// Name is the type in a pipeline file.
	Name string
	// Summary is one sentence. Doc, which is Markdown, says the rest.
	Summary, Doc string
	// Actor points to a zero value of the actor's struct.
	Actor Actor
	// Inputs names the input ports. The default is one, "in". See also [Porter].
	Inputs []string
	// Outputs names the output ports besides the main one, "out".
	Outputs []string
	// Messages is a messages.json: a flat object of id to text, with {{0}} and
	// {{1}} for values. An actor's own ids are block_msg_<type>_<name>.
	Messages []byte

	// Stateful must be set by an actor that uses [State], the [Buffer], a [Map] or timers.
	Stateful bool
	// InPlace promises that every hook returns its errors before it changes a
	// map, slice or pointer in its [State] or in a value of a [Map]. Polyp then
	// skips the deep copy that it would need to undo such a change. A pointer that
	// is Put then stays the map's value for as long as the State stays in memory.
	InPlace bool
	// WakeAtEnd makes the end of input run the actor's timers without waiting.
	WakeAtEnd bool
	// Source lets the actor stand with no link into it.
	Source bool
	// Concurrency, if set, promises that the actor's [Caller] is safe for concurrent
	// use, and is how many calls it makes at once unless the pipeline says otherwise.
	Concurrency int
}

// Actor is a pointer to a struct that is a [Handler] or a [Firer].
type Actor interface{}

// Handler takes events one at a time. If a firing holds several, each succeeds
// or is set aside on its own.
type Handler interface {
	Handle(c Context, event Event) error
}

// Firer takes all that a firing took, together. Its default fire pattern is a
// row of 1s. An error sets all of the firing aside, so check events in Admit.
type Firer interface {
	Fire(c Context, firing Firing) error
}

// Firing holds the events taken from each input port, in port order.
type Firing [][]Event

// Port is an input port.
type Port struct {
	Name string
	// Keep makes the port hold only its latest message, which a firing reads
	// without taking.
	Keep bool
}

// Porter is an actor whose input ports depend on its parameters. Ports is
// called before Validate.
type Porter interface{ Ports() []Port }

// Admitter checks an event before it waits on a port, so that a bad one is set
// aside without using up a partner.
type Admitter interface {
	Admit(port string, event Event) error
}

// Subkeyer divides a key's state, buffer, maps and timers further, by a text taken
// from each event, such as [Value.Key]. Order and [Context.Key] still follow the key.
type Subkeyer interface {
	Subkey(event Event) (string, error)
}

// Validator refuses bad parameters or wiring. It returns errors made by
// [Invalid], joined with errors.Join if there are several.
type Validator interface{ Validate(setup Setup) error }

// PreSpawnIniter runs once for the pipeline's start, on a copy of the actor
// that handles no events.
type PreSpawnIniter interface{ PreSpawnInit(setup Setup) }

// Initer runs once for each worker: on AWS, each execution environment.
type Initer interface{ Init(setup Setup) }

// Starter acts when the pipeline starts, before any event. It has no key.
type Starter interface{ Start(c Context) error }

// Waker is called at the time given to [Context.WakeAt].
type Waker interface{ Wake(c Context) error }

// TimerHandler is called at the time given to [Context.SetTimer].
//
// A timer whose hook fails, here or in a [Waker], does not run again. If its key
// holds events, they are set aside with all its state, and the key starts afresh.
type TimerHandler interface {
	OnTimer(c Context, name string) error
}

// TimeoutHandler is called as the actor's timeout, in the pipeline file, says.
type TimeoutHandler interface{ Timeout(c Context) error }

// Ender is called at the end of input, for each key that has state.
type Ender interface{ End(c Context) error }

// Shower gives a key's visible state, for polyp state and for collect. Without
// it, the actor shows an empty object.
type Shower interface{ Show(c Context) Event }

// Holder says how many events a key holds unemitted, where that is not the
// length of its buffer. An actor that keeps events in its state needs one.
type Holder interface{ Holding(c Context) int }

// Caller performs what [Context.Call] asked for. It is the one hook that may do
// I/O. It runs after the request is committed and at least once, with the same
// id each time, also when its event is redriven and asks for the same request. A
// local run with no state folder commits nothing, so each run has new ids.
//
// The calls of one key are made in order. Those of different keys run side by
// side, and beside the actor's other hooks, if the type sets a Concurrency or the
// pipeline gives the actor a concurrency above 1. An error is final, and sets the
// event aside. A Caller that is also an io.Closer is closed when a local run ends.
type Caller interface {
	Call(ctx context.Context, id string, request Event) (reply Event, err error)
}

// Replier takes the reply to a call or a collect, once and in order, with the
// event that led to it (nil for a timer). Without it, a reply that is not nil
// is emitted.
type Replier interface {
	Reply(c Context, event, reply Event) error
}

// Listener is a source that fetches its own events in a local run. It calls
// deliver with the bytes of each, and may acknowledge an event once deliver has
// returned nil. It returns when ctx ends.
type Listener interface {
	Listen(ctx context.Context, deliver func(body []byte) error) error
}

// Mode says where a pipeline runs.
type Mode string

// The modes.
const (
	ModeLocal  Mode = "local"  // in one process, on the wall clock
	ModeReplay Mode = "replay" // on a simulated clock
	ModeLambda Mode = "lambda" // in the Lambda handlers
)

// Setup is what a life-cycle hook may read.
type Setup struct {
	Pipeline string
	Mode     Mode
	// Settings are the pipeline file's settings.
	Settings map[string]string
	// Name is the actor's name.
	Name    string
	Grouped bool
	// Timed says that the actor runs on event time. It is not yet known in Validate.
	Timed bool
	// Linked holds the input and output ports that have a link.
	Linked map[string]bool
	// Many holds the input ports from which a firing may take several events.
	Many map[string]bool
	// Collects lists the aliases under the actor's collect.
	Collects []string
	// Table has a [TableReader]'s rows, without their key column, by the text in that column.
	// All workers share it, and none may change it. In Validate it may be nil.
	Table map[string]Value
	// Secrets serves [Setup.Pieces], which is the way to read it.
	Secrets map[string][]string
}

// Pieces cuts a parameter's text so that every second piece is a secret. An actor that
// looks for syntax in the text, such as ${PATH}, must take those pieces as they are.
func (s Setup) Pieces(text string) []string {
	if pieces := s.Secrets[text]; pieces != nil {
		return pieces
	}
	return []string{text}
}
