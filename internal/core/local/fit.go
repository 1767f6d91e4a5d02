package local

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/polyp-run/polyp/internal/core/pipeline"
	"github.com/polyp-run/polyp/internal/core/step"
)

// ErrIncompatible marks saved state that another pipeline made.
var ErrIncompatible = errors.New("the saved state does not fit this pipeline")

// form is what gives an actor's state its meaning.
type form struct {
	Type  string   `cbor:"1,keyasint"`
	Ports []string `cbor:"2,keyasint"`
	Keys  []string `cbor:"3,keyasint"`
	// Params holds a hash of each parameter that is set, since some are secret.
	Params map[string][]byte `cbor:"4,keyasint"`
}

func formOf(actor *pipeline.Actor) form {
	f := form{Type: actor.Type.Name, Params: map[string][]byte{}}
	for _, port := range actor.Inputs {
		f.Ports, f.Keys = append(f.Ports, port.Name), append(f.Keys, port.Key.String())
	}
	if !actor.Type.Stateful {
		return f // it holds only waiting messages, which no parameter affects
	}
	var params map[string]json.RawMessage
	if text, err := json.Marshal(actor.New()); err == nil && json.Unmarshal(text, &params) == nil {
		for name, value := range params {
			sum := sha256.Sum256(value)
			f.Params[name] = sum[:8]
		}
	}
	return f
}

// difference says how an actor differs from the one that saved its state. Only
// the saved parameters count, so that a later release may add more.
func (saved form) difference(actor *pipeline.Actor) string {
	if actor == nil {
		return "the pipeline no longer has it"
	}
	now := formOf(actor)
	switch {
	case now.Type != saved.Type:
		return fmt.Sprintf("it was a %s and is now a %s", saved.Type, now.Type)
	case !slices.Equal(now.Ports, saved.Ports) || !actor.Stateful():
		return "its ports or fire patterns have changed"
	case !slices.Equal(now.Keys, saved.Keys):
		return "its group.by has changed"
	}
	for name, sum := range saved.Params {
		if !slices.Equal(now.Params[name], sum) {
			return "its parameters have changed"
		}
	}
	return ""
}

// fit refuses a pipeline that would misread or strand saved state, and otherwise
// makes it the saved one. An actor that holds nothing may change freely.
func (d *durable) fit(p *pipeline.Pipeline) error {
	for _, name := range slices.Sorted(maps.Keys(d.saved.Actors)) {
		holds := false
		err := d.partOf(name).Scan("", "\xff", func(string, []byte) bool {
			holds = true
			return false
		})
		if err != nil {
			return err
		}
		if difference := d.saved.Actors[name].Form.difference(p.Actor(name)); holds && difference != "" {
			return fmt.Errorf("%w: actor %s holds state, and %s; change it back, or use another state folder", ErrIncompatible, name, difference)
		}
	}
	actors := map[string]savedActor{}
	for _, actor := range p.Actors {
		if !actor.Stateful() {
			continue
		}
		saved, known := d.saved.Actors[actor.Name]
		if !known {
			saved.Clock = step.Clock{Now: d.saved.Now, Due: step.Never}
		}
		actors[actor.Name] = savedActor{Clock: saved.Clock, Form: formOf(actor)}
	}
	d.saved.Actors = actors
	return nil
}
