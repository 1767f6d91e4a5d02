package actors

import (
	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/core/actors/internal/aggregate"
	"github.com/polyp-run/polyp/internal/engine/instant"
)

// windowState is what a key remembers beside its buffer and maps. Each windowing
// uses only some of it.
type windowState struct {
	// Position is the place of the next event, where places are counts.
	Position int64 `cbor:"2,keyasint,omitempty"`
	// Watermark is the place that all closed windows end at or before. It has a
	// meaning only while Begun. Those that end in its last Behind places are still
	// to be emitted.
	Watermark int64 `cbor:"3,keyasint,omitempty"`
	Behind    int64 `cbor:"11,keyasint,omitempty"`
	// Emitted is the end of the last session emitted, if AnyEmitted.
	Emitted int64 `cbor:"5,keyasint,omitempty"`

	// Serial is at least that of the last event, and numbers them in order of arrival.
	Serial int64 `cbor:"8,keyasint,omitempty"`
	// Newest is the last pane, which most events go to, and for many keys the only one.
	Newest pane `cbor:"12,keyasint,omitempty"`
	// Older has the bounds of the first pane in the map of panes, and counts the events of all.
	// While Alone, it is the one pane before Newest, whole, and the map is empty.
	Older  *pane   `cbor:"13,keyasint,omitempty"`
	Stacks *stacks `cbor:"14,keyasint,omitempty"`

	// CloseAt is the last millisecond of the open window, if an event has said that it Closes.
	CloseAt int64 `cbor:"19,keyasint,omitempty"`
	// Reported is a hash of the last running results. They may have Changed since.
	Reported uint64    `cbor:"20,keyasint,omitempty"`
	Quiet    *quietRun `cbor:"21,keyasint,omitempty"`
	// Left is where a key's own watermark was before its last leap.
	Left *int64 `cbor:"17,keyasint,omitempty"`

	// Edition numbers the aggregates that the panes were tallied under, and Gaps
	// names those that came after some of the events. See window_editions.go.
	Edition int             `cbor:"25,keyasint,omitempty"`
	Gaps    *aggregate.Gaps `cbor:"26,keyasint,omitempty"`

	v1State

	// The fields of one byte stand together, since millions of keys may be open.
	Begun      bool  `cbor:"4,keyasint,omitempty"`
	AnyEmitted bool  `cbor:"6,keyasint,omitempty"`
	Alone      bool  `cbor:"18,keyasint,omitempty"`
	Closes     bool  `cbor:"22,keyasint,omitempty"`
	Changed    bool  `cbor:"23,keyasint,omitempty"`
	Phase      phase `cbor:"15,keyasint,omitempty"`
	// Unconfirmed says that the watermark rests on one event.
	Unconfirmed bool `cbor:"16,keyasint,omitempty"`
	// Tentative says that the newest pane waits, to the end of its millisecond, for an event that meets openOn.
	Tentative bool `cbor:"24,keyasint,omitempty"`
}

// These three spare the engine time. See quickState in package step.

func (s *windowState) CopyTo(other any) { *other.(*windowState) = *s }
func (s *windowState) Occupied() bool   { return s.Newest.Count > 0 }
func (s *windowState) Warm() int        { return int(s.Position+s.CloseAt) + int(s.Phase) + s.Newest.Warm() }

// raise moves the watermark forward.
func (s *windowState) raise(watermark int64) {
	if !s.Begun {
		s.Watermark, s.Begun = watermark, true
	} else if watermark > s.Watermark {
		s.Watermark, s.Behind = watermark, s.Behind+watermark-s.Watermark
	}
}

// oldest has the bounds of the first pane. There must be one.
func (s *windowState) oldest() *pane {
	if s.Older != nil {
		return s.Older
	}
	return &s.Newest
}

func (s *windowState) held() int64 {
	if s.Older != nil {
		return s.Older.Count + s.Newest.Count
	}
	return s.Newest.Count
}

// cutting divides a line of places, which are times or counts of events, into windows.
type cutting interface {
	open(c core.Context) *windowState
	// admit reports whether an event has an open window, and sends it out if it is late.
	// It changes no state, so its error leaves nothing to undo.
	admit(c core.Context, s *windowState, place int64, event core.Event) (bool, error)
	// put takes the event that was admitted last, and reports false if that leaves all results as they were.
	put(c core.Context, s *windowState, place int64, event core.Event) (changed bool)
	// These four are about the windows that have events and are not yet emitted.
	// There must be one.
	firstEnd(s *windowState) int64
	lastEnd(s *windowState) int64
	// closeFirst forgets the first, and returns its result.
	closeFirst(c core.Context, s *windowState) object
	// appendOpen appends the result so far of each. Their events must have come in order.
	appendOpen(results []object, c core.Context, s *windowState) []object
	core.Holder
	instant.Spanner
}

// isDue looks at the first pane before its window, which spares most events a division.
func isDue(w cutting, s *windowState) bool {
	return s.held() > 0 && s.oldest().End <= s.Watermark && w.firstEnd(s) <= s.Watermark
}
