package pipeline

import (
	"slices"
	"strconv"

	"github.com/polyp-run/polyp/internal/engine/document"
	"github.com/polyp-run/polyp/internal/engine/problem"
)

const (
	// AutoLanes stands for lanes: auto, where a number of lanes is asked for.
	AutoLanes = 0
	// MaxAutoLanes is the most lanes that a stage gets under lanes: auto.
	MaxAutoLanes = 64

	autoWord = "auto"
)

func (l *loader) readLanes(at problem.Place, n *document.Node) {
	if n == nil || n.Kind != document.String {
		if lanes, ok := readCount(at, n, MaxLanes); ok {
			l.pipeline.setLanes(lanes)
		}
	} else if _, isAuto := problem.Match(n.Text, []string{autoWord}); isAuto {
		l.pipeline.setLanes(AutoLanes)
	} else {
		n.Mismatch(at, "a whole number or "+autoWord)
	}
}

func (p *Pipeline) setLanes(lanes int) { p.Lanes, p.Auto = max(lanes, 1), lanes == AutoLanes }

// LanesSetting spells the file's value of lanes.
func (p *Pipeline) LanesSetting() string {
	if p.Auto {
		return autoWord
	}
	return strconv.Itoa(p.Lanes)
}

// WithLanes returns the plan by which a pipeline with lanes: auto runs while it has so many.
// Each actor keeps its index. Any other pipeline returns itself.
func (p *Pipeline) WithLanes(lanes int) *Pipeline {
	if !p.Auto || lanes == p.Lanes {
		return p
	}
	other := p.unplannedCopy()
	other.Lanes = lanes
	other.plan()
	return other
}

// Widest returns the plan with the most lanes that the pipeline can have.
func (p *Pipeline) Widest() *Pipeline { return p.WithLanes(MaxAutoLanes) }

// shareHandler keeps the stages into which a split cuts a single one in that one's function.
// A split then needs no queue, role or secret that the stack lacks.
func (p *Pipeline) shareHandler() {
	if !p.Auto && p.sharedHandler == "" || p.Fuse != FuseAll {
		return
	}
	for _, s := range p.Stages {
		switch {
		case s.ByPosition:
		case p.Lanes == 1:
			p.sharedHandler = s.Handler
		default:
			s.Handler = p.sharedHandler
		}
	}
}

// unplannedCopy copies the graph, and shares all that planning does not change.
func (p *Pipeline) unplannedCopy() *Pipeline {
	other := *p
	other.Stages, other.Actors = nil, mapped(p.Actors, func(a *Actor) *Actor { return new(*a) })
	actor := func(a *Actor) *Actor { return other.Actors[a.Index] }
	copies := map[*Link]*Link{}
	link := func(l *Link) *Link {
		if copies[l] == nil {
			copies[l] = new(*l)
			copies[l].From, copies[l].To = actor(l.From), actor(l.To)
		}
		return copies[l]
	}
	other.Links = mapped(p.Links, link)
	for _, a := range other.Actors {
		a.Stage, a.previewedFor, a.Feeders = nil, nil, nil
		a.Links, a.Sources = mapped(a.Links, link), mapped(a.Sources, actor)
		a.Inputs = mapped(a.Inputs, func(port Port) Port {
			port.Links = mapped(port.Links, link)
			return port
		})
		a.Collect = mapped(a.Collect, func(c Collect) Collect {
			c.From = actor(c.From)
			return c
		})
	}
	return &other
}

func mapped[T any](items []T, change func(T) T) []T {
	items = slices.Clone(items)
	for i := range items {
		items[i] = change(items[i])
	}
	return items
}
