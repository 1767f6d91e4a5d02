package actors

import "github.com/polyp-run/polyp/core"

var minMaxType = core.ActorType{
	Name:    "minmax",
	Summary: "Clamps a field to a range.",
	Actor:   &minMax{},
}

type minMax struct {
	Field core.Path `param:"field" label:"Field" doc:"The number to clamp."`
	Min   float64   `param:"min" label:"Minimum" doc:"What a smaller value becomes."`
	Max   float64   `param:"max" label:"Maximum" doc:"What a greater value becomes."`
}

func (m *minMax) Validate(core.Setup) error {
	if !finite(m.Min) || !finite(m.Max) || m.Min >= m.Max {
		return core.Invalid("min", "block_msg_minmax_range", spell(m.Min), spell(m.Max))
	}
	return nil
}

func (m *minMax) Handle(c core.Context, event core.Event) error {
	if value, ok := event.Get(m.Field).Number(); ok && !within(value, m.Min, m.Max) {
		event = event.Set(m.Field, core.Number(min(max(value, m.Min), m.Max)))
	}
	c.Emit(event)
	return nil
}
