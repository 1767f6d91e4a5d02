package actors

import (
	"time"

	"github.com/polyp-run/polyp/core"
)

var silenceType = core.ActorType{
	Name:     "silence",
	Summary:  "Emits once when a key has sent nothing for a while.",
	Actor:    &silence{},
	Stateful: true,
	InPlace:  true,
}

type silence struct {
	After time.Duration `param:"after" tunable:"true" label:"After" doc:"How long a key must be silent."`
}

type silenceState struct{ LastSeen int64 }

func (a *silence) Validate(core.Setup) error {
	if a.After < time.Millisecond {
		return core.Invalid("after", "block_msg_silence_tooShort")
	}
	return nil
}

func (a *silence) Handle(c core.Context, _ core.Event) error {
	core.State[silenceState](c).LastSeen = c.Now()
	c.WakeAt(c.Now() + a.After.Milliseconds())
	return nil
}

func (*silence) Wake(c core.Context) error {
	s := core.State[silenceState](c)
	c.Emit(newObject(0).integer(`"lastSeen"`, s.LastSeen).keyed(c).event())
	*s = silenceState{}
	return nil
}
