package reshape

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/engine/rawjson"
)

// Shape builds an event from a [Finder]'s, with some fields set and perhaps only some kept.
// What stays keeps its place, and new members come last.
type Shape struct {
	finder *Finder
	// prunes says that only the fields in kept and set stay.
	prunes    bool
	kept, set []*Field
	// additions opens a new member for each field that is set.
	additions []string
	// roles has, by a field's place in the finder, its place in set, or kept or ignored.
	// It is nil unless the shape prunes, and all of its fields are plain top-level names.
	roles []int

	// These are reused from one event to the next.
	marks []mark
	out   []byte
	slab  slab
}

const kept, ignored = -1, -2

// mark is a field that the event has, with its new value if it gets one.
type mark struct {
	*Field
	value core.Value
}

// New returns a shape that sets some paths. If keep is not nil, only those paths stay beside them.
func New(finder *Finder, keep, set []core.Path) *Shape {
	s := &Shape{finder: finder, prunes: keep != nil}
	for _, path := range keep {
		s.kept = append(s.kept, finder.Add(path))
	}
	for _, path := range set {
		s.set, s.additions = append(s.set, finder.Add(path)), append(s.additions, string(core.Text(path.String()))+":")
	}
	if s.prunes && !slices.ContainsFunc(slices.Concat(s.kept, s.set), func(field *Field) bool { return field.name == "" }) {
		s.roles = slices.Repeat([]int{ignored}, len(finder.fields))
		for _, field := range s.kept {
			s.roles[field.span.Number] = kept
		}
		for i, field := range s.set {
			s.roles[field.span.Number] = i
		}
	}
	return s
}

// Build takes a value for each path that is set.
func (s *Shape) Build(values []core.Value) core.Event {
	var out []byte
	if s.roles != nil {
		out = s.pickMembers(s.out[:0], values)
	} else {
		out = s.edit(s.out[:0], values)
	}
	for i, field := range s.set {
		if !field.find() {
			out = append(append(separated(out), s.additions[i]...), values[i]...)
		}
	}
	s.out = append(out, '}')
	return s.slab.clone(s.out)
}

// pickMembers is edit for a shape that keeps only some top-level members. The finder meets those in their order.
func (s *Shape) pickMembers(out []byte, values []core.Value) []byte {
	f := s.finder
	f.walk.To(nil)
	event := f.walk.Text
	// A stretch of members that stay as they are is copied at once.
	from, to := 0, 0
	for _, place := range f.walk.Met {
		if place >= len(s.roles) || s.roles[place] == ignored {
			continue
		}
		field := f.fields[place]
		if before := field.span.Opening - len(","); before != to {
			out, from = append(out, event[from:to]...), before
		}
		if to = field.span.End; s.roles[place] != kept {
			out, from = append(append(out, event[from:field.span.Start]...), values[s.roles[place]]...), to
		}
	}
	// Each member has brought the comma or the brace before it.
	if out = append(out, event[from:to]...); len(out) == 0 {
		return append(out, '{')
	}
	out[0] = '{'
	return out
}

// edit copies what stays of the event, with its new values, and leaves it open.
func (s *Shape) edit(out []byte, values []core.Value) []byte {
	marks := s.marks[:0]
	for _, field := range s.kept {
		if field.find() {
			marks = append(marks, mark{Field: field})
		}
	}
	for i, field := range slices.Backward(s.set) { // of two spellings of one path, the later wins
		if field.find() {
			marks = append(marks, mark{field, values[i]})
		}
	}
	slices.SortStableFunc(marks, func(x, y mark) int { return cmp.Compare(x.span.Start, y.span.Start) })
	if s.marks = marks; s.prunes {
		return s.prune(out, 0, marks)
	}
	return s.splice(out, 0, len(s.finder.walk.Text)-len("}"), marks)
}

// slab is memory that several small results share, which spares most of them an allocation.
// Whoever keeps an event for long copies it, as one must with those that were read together.
type slab []byte

func (s *slab) clone(event []byte) core.Event {
	const size = 8 << 10
	if len(event) > size/8 {
		return bytes.Clone(event)
	}
	if len(event) > len(*s) {
		*s = make(slab, size)
	}
	n := copy(*s, event)
	event, *s = (*s)[:n:n], (*s)[n:]
	return event
}

// separated ends the member or element before, if there is one.
func separated(out []byte) []byte {
	if last := out[len(out)-1]; last == '{' || last == '[' {
		return out
	}
	return append(out, ',')
}

// splice copies a stretch of the event, with new values in the place of old.
func (s *Shape) splice(out []byte, from, to int, marks []mark) []byte {
	for _, m := range marks {
		if m.value != nil && m.span.Start >= from {
			out, from = append(append(out, s.finder.walk.Text[from:m.span.Start]...), m.value...), m.span.End
		}
	}
	return append(out, s.finder.walk.Text[from:to]...)
}

// prune copies what leads to the marks within the object or array that opens at an
// offset, and leaves it open. Null stands for an element that is passed over, so that a path keeps its meaning.
func (s *Shape) prune(out []byte, at int, marks []mark) []byte {
	event := s.finder.walk.Text
	out = append(out, event[at])
	for opening, start, end := 0, 0, at; len(marks) > 0; {
		switch opening = end + 1; {
		case marks[0].name != "":
			opening, start, end = marks[0].span.Opening, marks[0].span.Start, marks[0].span.End
		case event[at] == '{':
			_, start, end = rawjson.MemberAt(event, opening)
		default:
			start, end = opening, rawjson.End(event, opening)
		}
		within := 0
		for within < len(marks) && marks[within].span.Start < end {
			within++
		}
		switch {
		case within > 0 && marks[0].span.Start == start:
			out = s.splice(separated(out), opening, end, marks[:within])
		case within > 0:
			out = append(separated(out), event[opening:start]...)
			out = append(s.prune(out, start, marks[:within]), event[end-1])
		case event[at] == '[':
			out = append(separated(out), "null"...)
		}
		marks = marks[within:]
	}
	return out
}

// Without returns an event less the member or element at a path.
func Without(event core.Event, path core.Path) core.Event {
	start, end, found := event.Locate(path)
	if !found {
		return event
	}
	if event[start-1] == ':' {
		// Any quote within the name follows a backslash.
		for start -= len(`"":`); event[start] != '"' || event[start-1] == '\\'; {
			start--
		}
	}
	if event[end] == ',' {
		end++
	} else if event[start-1] == ',' {
		start--
	}
	return slices.Concat(event[:start], event[end:])
}
