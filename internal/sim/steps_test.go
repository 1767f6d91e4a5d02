package sim

import (
	"context"
	"maps"
	"slices"

	"github.com/polyp-run/polyp/internal/aws/stack"
	"github.com/polyp-run/polyp/internal/engine/codec"
	"github.com/polyp-run/polyp/internal/engine/lane"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/sim/world"
)

const (
	stepOfResize      = "move: step of a resize"
	stepOfDeploy      = "move: step to a fixed number of lanes"
	turnedMidway      = "move: keys in three numbers of lanes, or in one on both sides of another"
	deployMidway      = "move: deploy between two steps"
	eventBetweenSteps = "move: result while keys are in two numbers of lanes"
)

// stepper follows the roster's spans.
type stepper struct {
	spans map[string]pipeline.Spans
	plan  uint64
}

// widest returns the most spans that a stage has.
func (s *stepper) widest() (most int) {
	for _, own := range s.spans {
		most = max(most, len(own))
	}
	return most
}

// watchSteps sees each call.
func (r *run) watchSteps(c *world.Call) {
	if r.world == nil || c.Err != nil || !r.hasHandovers() {
		return
	}
	s, counts := &r.stepper, r.watch.counts
	if c.Op == world.Send && c.Queue.Kind == lane.OutputQueue && c.Function != stack.TimerHandler && s.widest() > 1 {
		counts[eventBetweenSteps]++
	}
	if c.Op != world.PutItem || c.Lane != "#roster" {
		return
	}
	var roster struct {
		Plan   uint64                    `cbor:"2,keyasint"`
		Sizing *struct{}                 `cbor:"13,keyasint"`
		Spans  map[string]pipeline.Spans `cbor:"14,keyasint"`
	}
	stored, err := r.world.Config().Store().Head(context.Background(), "#roster")
	must(err)
	must(codec.Unseal(stored.Data, &roster))
	was := *s
	*s = stepper{roster.Spans, roster.Plan}
	stepped := s.widest() > 1 && !maps.EqualFunc(was.spans, s.spans, slices.Equal)
	for name, happens := range map[string]bool{
		stepOfResize: stepped && roster.Sizing != nil, stepOfDeploy: stepped && roster.Sizing == nil,
		turnedMidway: stepped && s.widest() > 2, deployMidway: was.widest() > 1 && was.plan != s.plan,
	} {
		if happens {
			counts[name]++
		}
	}
}
