// Package aggregate sums up a window's events without keeping them.
//
// A [Set] is a window's columns, compiled. It reads an event, and adds it to the
// [Tally] of the event's pane. Tallies merge, so a window is put together from
// its panes. What grows with the events, such as the members of a countDistinct,
// is in maps beside the tallies, under places that lie inside the pane.
package aggregate

import (
	"fmt"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/core/actors/internal/expression"
)

// Set is a window's columns. The zero Set has none. It is not for concurrent
// use, and must not be copied.
type Set struct {
	// PanePerEvent says that the window takes room for each event anyway. It is set before any column is added.
	PanePerEvent bool
	// OnePane says that no result is of more than one pane, so there is never a sweep to keep up.
	OnePane bool

	expressions expression.Set
	columns     []column
	parts       []*part
	until       *until
	layout      layout
	// The members of countDistinct, the values of list, and the bundles of ties are kept in maps.
	memberSets []*memberSet
	lists      []*list
	tied       []*ranking
	mapIDs     mapIDs
	// literals are the arguments that version 1 read as the names of fields.
	literals []literal
	// counts says that a column is count(), which every event changes.
	counts     bool
	bulk       int64
	resultSize int

	event reading
}

// column is one member of a result.
type column struct {
	name, quotedName, text string
	// part is nil for count().
	part  *part
	write writer
}

// writer appends a column's value for a window.
type writer func(out []byte, w window) []byte

// window is the tally of the panes in [start, end).
type window struct {
	*Tally
	c          core.Context
	start, end int64
}

// part is an accumulator with its condition. Columns that need the same one share
// it, as the sum and the mean of one field do.
type part struct {
	accumulator
	// id is equal for parts that do the same work.
	id string
	// Of the parts with one condition, the first is their tester, and only that has it as its where.
	where  *expression.Expression
	tester *part
	meets  bool
	// label names it in an error. It is empty where the error names a field.
	label string
	// shown says that a column of the result needs it, and not only until.
	shown bool
	// takes says that the event that was read last counts for it.
	takes bool
}

// accumulator keeps one running figure, in its share of each tally.
type accumulator interface {
	// read works out the arguments, and reports false for an event to skip.
	read(e *reading) (takes bool, err error)
	// add takes in the event that was read last, and reports whether the figure may have changed.
	add(t *Tally, e *reading) (changed bool)
	// merge leaves into sharing no memory with from.
	merge(into, from *Tally)
}

// reading is the event that was read last, and its place in the order of events.
type reading struct {
	event        core.Event
	time, serial int64
	// tiesInOrder says that the serial alone orders events of one time.
	tiesInOrder bool
	c           core.Context
	tiebreak    []byte
}

// tie is what orders events of one time. It allocates, so it is not asked for sooner.
func (e *reading) tie() []byte {
	if !e.tiesInOrder && len(e.tiebreak) == 0 {
		e.tiebreak = append(e.tiebreak, e.c.Tiebreak()...)
	}
	return e.tiebreak
}

// HasColumns reports false for a set that serves only a condition.
func (s *Set) HasColumns() bool { return len(s.columns) > 0 }

// ReadsTime reports whether an expression names $time.
func (s *Set) ReadsTime() bool {
	return s.expressions.ReadsTime() || s.until != nil && s.until.expressions.ReadsTime()
}

// Fields lists the fields of the event that the set reads.
func (s *Set) Fields() []core.Path { return s.expressions.Fields() }

// Bulk is about how many tallies of one event take the room of a full one. It is
// 0 unless that is many.
func (s *Set) Bulk() int64 { return s.bulk }

// ResultSize guesses the length of the next result, from the last.
func (s *Set) ResultSize() int { return s.resultSize }

// Read works out an event's arguments, and changes no state. Events are ordered by
// time, then by the context's tiebreak if they come unsorted, and then by serial.
func (s *Set) Read(c core.Context, event core.Event, time int64, unsorted bool) (err error) {
	e := &s.event
	e.event, e.time, e.tiesInOrder, e.c, e.tiebreak = event, time, !unsorted, c, e.tiebreak[:0]
	for _, l := range s.literals {
		if err := l.check(event); err != nil {
			return err
		}
	}
	for _, members := range s.memberSets {
		members.columns = 0
	}
	s.expressions.Start(event, c.Now())
	for _, p := range s.parts {
		if p.where != nil {
			if p.meets, err = p.where.Test(); err != nil {
				return p.labelled(err)
			}
		}
		if p.takes = p.tester.meets; p.takes {
			if p.takes, err = p.read(e); err != nil {
				return p.labelled(err)
			}
		}
	}
	return nil
}

func (p *part) labelled(err error) error {
	if p.label == "" {
		return err
	}
	return fmt.Errorf("%s: %w", p.label, err)
}

// Add puts the event that was read last in a pane, of which place is a part. It
// reports false only if the pane's result is as it was.
func (s *Set) Add(c core.Context, pane *Tally, place, serial int64) (changed bool) {
	s.event.serial = serial
	first := pane.Count == 0
	s.layout.prepare(pane)
	for _, members := range s.memberSets {
		if members.join(c, pane, place); members.fresh != 0 && !s.OnePane {
			members.joinSweep(c, member{pane.Words[members.home], members.identity, members.fresh})
		}
	}
	for _, l := range s.lists {
		l.keep(c, place, &s.event)
	}
	changed = s.AddToTotal(pane) || first
	for _, r := range s.tied {
		r.bundleTies(c, pane, place, serial)
	}
	return changed
}

// AddToTotal follows [Set.Add], for a tally that the event's pane has been merged into.
func (s *Set) AddToTotal(total *Tally) (changed bool) {
	s.layout.prepare(total)
	total.Count++
	changed = s.counts
	for _, p := range s.parts {
		if p.takes && p.add(total, &s.event) && p.shown {
			changed = true
		}
	}
	return changed
}

// Merge adds a pane or a total to a total, and leaves them sharing no memory.
func (s *Set) Merge(total, from *Tally) {
	if from.Count == 0 {
		return
	}
	s.merge(total, from)
	for _, members := range s.memberSets {
		members.markTotal(total)
	}
}

func (s *Set) merge(into, from *Tally) {
	s.layout.prepare(into)
	into.Count += from.Count
	for _, p := range s.parts {
		p.merge(into, from)
	}
}

// Absorb makes one pane of two, as when sessions meet. The other is spent.
func (s *Set) Absorb(c core.Context, pane *Tally, other Tally) {
	// The smaller moves, so that no member moves more than log n times.
	if pane.Count < other.Count {
		*pane, other = other, *pane
	}
	if other.Count > 0 {
		s.absorb(c, pane, other)
	}
}

func (s *Set) absorb(c core.Context, pane *Tally, other Tally) {
	s.merge(pane, &other)
	for _, members := range s.memberSets {
		members.move(c, pane, &other)
	}
}

// Discard removes what the maps hold for the panes before a place.
func (s *Set) Discard(c core.Context, place int64) {
	for _, members := range s.memberSets {
		members.discard(c, place)
	}
	for _, l := range s.lists {
		l.values(c).DeleteRange("", core.NumberKey(place))
	}
	for _, r := range s.tied {
		r.bundles(c).DeleteRange("", core.NumberKey(place))
	}
}

// AppendResult appends the columns, as the members of an object without its
// braces. The tally is that of the panes in [start, end), and may be empty.
func (s *Set) AppendResult(out []byte, c core.Context, t *Tally, start, end int64) []byte {
	if t.Count == 0 {
		t = new(Tally)
		s.layout.prepare(t)
	}
	// Another key's result may be far smaller, and should not be given so much room.
	const mostRoom = 1024
	out = appendColumns(out, s.columns, window{t, c, start, end})
	s.resultSize = min(len(out), mostRoom)
	return out
}

func appendColumns(out []byte, columns []column, w window) []byte {
	for i := range columns {
		if i > 0 {
			out = append(out, ',')
		}
		out = columns[i].write(append(append(out, columns[i].quotedName...), ':'), w)
	}
	return out
}
