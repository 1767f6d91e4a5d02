package actors

import (
	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/engine/calendar"
)

// tiling lays numbered windows on a line of places, which are times or counts of events.
type tiling interface {
	// Window k covers [Start(k), End(k)).
	Start(k int64) int64
	End(k int64) int64
	// First is the first window to end after a place. If the place is in a gap, that is later than Last.
	First(place int64) int64
	// Last is the last window to start at or before a place.
	Last(place int64) int64
}

// grid is the tiling whose windows all have one size.
type grid struct{ size, slide int64 }

func (g grid) Start(k int64) int64     { return k * g.slide }
func (g grid) End(k int64) int64       { return k*g.slide + g.size }
func (g grid) First(place int64) int64 { return calendar.FloorDiv(place-g.size, g.slide) + 1 }
func (g grid) Last(place int64) int64  { return calendar.FloorDiv(place, g.slide) }

// panedGrid is the cutting of a tiling whose windows are made of panes.
type panedGrid struct {
	tiling
	contents
	axis axis
}

func (g *panedGrid) admit(c core.Context, s *windowState, place int64, event core.Event) (bool, error) {
	if s.Newest.covers(place) { // a pane stays only while it has an open window
		return true, g.read(c, place, event)
	}
	switch end := g.End(g.Last(place)); {
	case place >= end: // in a gap
		return false, nil
	case s.Begun && end <= s.Watermark:
		c.EmitTo("late", event)
		return false, nil
	}
	return true, g.read(c, place, event)
}

func (g *panedGrid) put(c core.Context, s *windowState, place int64, event core.Event) (changed bool) {
	if s.Newest.covers(place) {
		return g.add(c, s, s.Newest.Start, s.Newest.End, event)
	}
	first, last := g.First(place), g.Last(place)
	g.add(c, s, max(g.Start(last), g.End(first-1)), min(g.Start(last+1), g.End(first)), event)
	return true
}

// next is the first window that has events and is not yet emitted.
func (g *panedGrid) next(s *windowState) int64 {
	k := g.First(max(s.oldest().Start, s.Watermark-s.Behind))
	if g.axis == sinceEpoch {
		return k
	}
	return max(k, 0)
}

func (g *panedGrid) firstEnd(s *windowState) int64 {
	if g.aggregates.OnePane {
		return s.oldest().End
	}
	return g.End(g.next(s))
}

func (g *panedGrid) lastEnd(s *windowState) int64 { return g.End(g.Last(s.Newest.Start)) }

func (g *panedGrid) closeFirst(c core.Context, s *windowState) object {
	k := g.next(s)
	start, end := g.Start(k), g.End(k)
	result := g.spanned(c, g.slidingResult(c, s, start, end), start, end)
	s.Behind = s.Watermark - end
	g.retire(c, s, g.Start(k+1))
	return result
}

func (g *panedGrid) appendOpen(results []object, c core.Context, s *windowState) []object {
	if g.axis == ordinal { // they do not overlap
		return append(results, g.result(c, s, s.Newest.Start, s.Newest.End))
	}
	for k, last := g.next(s), g.Last(s.Newest.Start); k <= last; k++ {
		start, end := g.Start(k), g.End(k)
		results = append(results, g.spanned(c, g.result(c, s, start, end), start, end))
	}
	return results
}

// spanned adds a time window's bounds to its result.
func (g *panedGrid) spanned(c core.Context, result object, start, end int64) object {
	if g.axis == ordinal {
		return result
	}
	return result.span(g.axis.origin(c)+start, g.axis.origin(c)+end)
}
