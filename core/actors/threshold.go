package actors

import "github.com/polyp-run/polyp/core"

var thresholdType = core.ActorType{
	Name:     "threshold",
	Summary:  "Emits the events whose value reaches a level, or only those that cross it.",
	Actor:    &threshold{},
	Stateful: true,
	InPlace:  true,
}

type threshold struct {
	Key   core.Path `param:"key" label:"Field" doc:"The number to watch."`
	Level float64   `param:"threshold" tunable:"true" label:"Threshold" doc:"The least value that counts as reaching it."`
	On    string    `param:"on" tunable:"true" label:"Emit on" default:"every" options:"every=Every event that reaches it|crossing=A change of side" doc:"Which events to emit."`

	marker core.Value
}

type thresholdState struct{ Seen, Above bool }

func (t *threshold) Validate(core.Setup) error {
	if !finite(t.Level) {
		return core.Invalid("threshold", "block_msg_threshold_notFinite", spell(t.Level))
	}
	return nil
}

func (t *threshold) Init(core.Setup) { t.marker = core.Text(t.Key.String()) }

func (t *threshold) Handle(c core.Context, event core.Event) error {
	value, ok := event.Get(t.Key).Number()
	if !ok {
		return nil
	}
	above := value >= t.Level
	if t.On != "crossing" {
		if above {
			c.Emit(event.With("thresholdReached", t.marker))
		}
		return nil
	}
	s := core.State[thresholdState](c)
	switch {
	case s.Seen && above && !s.Above:
		c.Emit(event.With("crossed", core.Text("up")))
	case s.Seen && !above && s.Above:
		c.Emit(event.With("crossed", core.Text("down")))
	}
	s.Seen, s.Above = true, above
	return nil
}
