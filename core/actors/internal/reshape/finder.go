// Package reshape finds several fields of an event in one pass, and builds
// another event from them in one more.
package reshape

import (
	"cmp"
	"slices"
	"strings"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/engine/rawjson"
)

// Finder finds the same fields in one event after another, in one walk. The zero
// Finder is ready, and must not be copied.
type Finder struct {
	fields []*Field
	walk   rawjson.Walk
}

// Field is a path, and where the [Finder]'s event has it.
type Field struct {
	// The span's number is the field's place in the finder. Only a top-level member has an opening.
	span   rawjson.Span
	finder *Finder
	path   core.Path
	// name is the path, if that is a plain top-level name.
	name string
	// A path of plain names is also the rest of it, within the field of its first name.
	parent, rest *Field
	// inner finds the fields within this one, and innerSerial says in which event.
	inner       *Finder
	innerSerial uint64
}

// Add returns the field for a path. It must come before the first Start.
func (f *Finder) Add(path core.Path) *Field {
	text := path.String()
	if i := slices.IndexFunc(f.fields, func(known *Field) bool { return known.path.String() == text }); i >= 0 {
		return f.fields[i]
	}
	field := &Field{finder: f, path: path, span: rawjson.Span{Number: len(f.fields)}}
	if f.fields = append(f.fields, field); !strings.ContainsAny(text, ".[") {
		field.name = text
		f.walk.Want(text, &field.span)
	} else if first, rest, _ := strings.Cut(text, "."); !strings.Contains(text, "[") {
		field.parent = f.Add(mustParse(first))
		field.parent.inner = cmp.Or(field.parent.inner, new(Finder))
		field.rest = field.parent.inner.Add(mustParse(rest))
	}
	return field
}

// mustParse takes a part of a path.
func mustParse(text string) core.Path {
	path, _ := core.ParsePath(text)
	return path
}

// Start turns to an event.
func (f *Finder) Start(event core.Event) { f.walk.Start(event) }

// Path returns what the field was added by.
func (field *Field) Path() core.Path { return field.path }

// Value is [core.Event.Get] for the finder's event.
func (field *Field) Value() core.Value {
	if !field.find() {
		return nil
	}
	return field.finder.walk.Text[field.span.Start:field.span.End:field.span.End]
}

func (field *Field) find() bool {
	switch walk := &field.finder.walk; {
	case field.span.Serial == walk.Serial:
	case field.name != "":
		walk.To(&field.span)
	default:
		field.locate()
	}
	return field.span.End > 0
}

// locate finds a field that is no top-level member.
func (field *Field) locate() {
	walk, span := &field.finder.walk, &field.span
	if span.Serial, span.End = walk.Serial, 0; field.locateInParent() {
		return
	}
	if start, end, found := core.Event(walk.Text).Locate(field.path); found {
		span.Start, span.End = start, end
	}
}

// locateInParent gives up if a name that spells the whole path may win.
func (field *Field) locateInParent() bool {
	walk, parent := &field.finder.walk, field.parent
	if parent == nil || !parent.find() || walk.Text[parent.span.Start] != '{' || rawjson.MayName(walk.Text, field.path.String(), len(parent.name)) {
		return false
	}
	if parent.innerSerial != walk.Serial {
		parent.innerSerial = walk.Serial
		parent.inner.Start(walk.Text[parent.span.Start:parent.span.End])
	}
	found := field.rest.find()
	if found {
		field.span.Start, field.span.End = parent.span.Start+field.rest.span.Start, parent.span.Start+field.rest.span.End
	}
	return found
}
