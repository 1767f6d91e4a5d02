package local

import (
	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/stage"
)

// Unseen lists the fields that an actor asks for, and that none of its events in this run has had.
func (e *Engine) Unseen(actor *pipeline.Actor) []string { return e.stage.Workers.Of(actor).Unseen() }

// Debrief takes in what a scout's actors have seen.
func (e *Engine) Debrief(scout *stage.Scout) { e.stage.Workers.Learn(scout.Workers()) }
