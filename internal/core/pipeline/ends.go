package pipeline

import (
	"time"

	"github.com/polyp-run/polyp/core"
)

// InputType declares the actor by which events enter.
var InputType = core.ActorType{
	Name:    "input",
	Summary: "Where events enter: a file or standard input locally, and an SQS queue on AWS.",
	Actor:   &Input{},
	Source:  true,
}

// OutputType declares the actor by which results leave.
var OutputType = core.ActorType{
	Name:    "output",
	Summary: "Where results leave: standard output or a file locally, and an SQS queue on AWS.",
	Actor:   &Output{},
}

// Input holds the parameters of an input.
type Input struct {
	Ordered     bool           `param:"ordered" label:"Ordered" default:"false" doc:"Use a FIFO queue, which keeps the order of each message group."`
	BatchSize   *int           `param:"batchSize" label:"Batch size" doc:"The most events that one invocation takes from a standard queue."`
	BatchWindow *time.Duration `param:"batchWindow" label:"Batch window" doc:"How long a standard queue may gather events for one invocation."`
}

// Handle passes the event on.
func (*Input) Handle(c core.Context, event core.Event) error {
	c.Emit(event)
	return nil
}

// Output holds the parameters of an output.
type Output struct {
	Ordered bool `param:"ordered" label:"Ordered" default:"false" doc:"Use a FIFO queue, whose message groups follow the key."`
}

// Handle is never called: the runtime takes what reaches an output.
func (*Output) Handle(core.Context, core.Event) error { return nil }

// Ordered reports whether the actor is an ordered input or output.
func (a *Actor) Ordered() bool {
	switch end := a.New().(type) {
	case *Input:
		return end.Ordered
	case *Output:
		return end.Ordered
	}
	return false
}
