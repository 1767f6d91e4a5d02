package local

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/polyp-run/polyp/internal/core/pipeline"
	"github.com/polyp-run/polyp/internal/core/step"
)

// ErrIncompatible marks saved state that another pipeline made.
var ErrIncompatible = errors.New("the saved state does not fit this pipeline")

// fit refuses a pipeline that would misread or strand saved state, and otherwise
// makes it the saved one. An actor that holds nothing may change freely.
func (d *durable) fit(p *pipeline.Pipeline) error {
	for _, name := range slices.Sorted(maps.Keys(d.saved.Actors)) {
		holds, err := step.HoldsKeys(d.partOf(name))
		if err != nil {
			return err
		}
		if misfit := d.saved.Actors[name].Layout.Misfit(p.Layout(p.Actor(name))); holds && misfit != "" {
			return fmt.Errorf("%w: actor %s holds state, and %s; change it back, or use another state folder", ErrIncompatible, name, misfit)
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
		actors[actor.Name] = savedActor{Clock: saved.Clock, Layout: p.Layout(actor)}
	}
	d.saved.Actors = actors
	return nil
}
