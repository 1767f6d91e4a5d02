package local

import (
	"fmt"

	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/stage"
	"github.com/polyp-run/polyp/internal/engine/step"
)

// reach is how far a clock may go, and what keeps it from going further.
type reach struct {
	at     int64
	heldBy string
}

// Clocks describes the clock of each timed source and actor, by name, when the wall clock reads now.
func (e *Engine) Clocks(now int64) map[string]*step.ClockView {
	return viewClocks(e.stage.Pipeline, now, e.stage.ClockOf, func(actor *pipeline.Actor) reach {
		return e.reachOf(e.sourceOf(actor), now)
	})
}

// viewClocks carries the sources' reaches down the graph. Silence moves a clock only
// when that gives an actor work, so each is shown as far as it could be.
func viewClocks(
	p *pipeline.Pipeline, now int64, clockOf func(*pipeline.Actor) (stage.Clock, bool), ofSource func(*pipeline.Actor) reach,
) map[string]*step.ClockView {
	views, reaches := map[string]*step.ClockView{}, map[*pipeline.Actor]reach{}
	for _, actor := range p.Actors {
		clock, has := clockOf(actor)
		if !has {
			continue
		}
		r := reach{at: step.Never}
		if actor.Timing != nil {
			r = ofSource(actor)
		}
		for _, feeder := range actor.Feeders {
			if reaches[feeder].at < r.at {
				r = reaches[feeder]
			}
		}
		r.at = max(clock.Now, min(r.at, clock.Need()-1))
		reaches[actor], views[actor.Name] = r, step.ViewClock(r.at, now, clock.Waiting, r.heldBy)
	}
	return views
}

// reachOf follows tellTime, and moves no clock.
func (e *Engine) reachOf(s *source, now int64) reach {
	r := e.ownReach(s, now)
	if r.at == step.Never {
		for _, peer := range s.peers {
			other := e.ownReach(peer, now)
			if at := other.at - s.Timing.Behind(peer.Timing); other.at != step.Never && at < r.at {
				r = reach{at, other.heldBy}
			}
		}
	}
	if r.at == step.Never {
		r.at = step.Unset
	}
	return r
}

func (e *Engine) ownReach(s *source, now int64) reach {
	at, slowest := s.watermark(now)
	r := reach{at, s.Name}
	if slowest != nil && slowest.Name != "" {
		r.heldBy = fmt.Sprintf("%s, partition %s", s.Name, slowest.Name)
	}
	if len(s.partitions) == 0 || slowest != nil && slowest.latest == step.Unset {
		r.heldBy += ", which has sent nothing in this run"
	}
	return r
}

// holders says what holds each source back, to be saved with the clocks.
func (e *Engine) holders() map[string]string {
	holders := make(map[string]string, len(e.sources))
	for _, s := range e.sources {
		holders[s.Name] = e.reachOf(s, e.Now()).heldBy
	}
	return holders
}
