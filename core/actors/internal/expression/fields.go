package expression

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/polyp-run/polyp/core"
)

// field compiles a name or a subscript. A run of constant steps becomes one
// core.Path, whether it starts at the event or at another value.
func (c *compiler) field(node ast.Node) term {
	base, text := c.pathOf(node)
	switch base {
	case node:
		n := node.(*ast.MemberNode)
		return c.apply(n, "a subscript", functions["get"], c.compile(n.Node), c.compile(n.Property))
	case nil:
		return c.eventField(text)
	}
	if list := c.listAround(base); list != "" {
		c.name(newPath(list + "." + text))
	}
	p, start := newPath(text), c.compile(base)
	return c.computed(anyKind, func(e *evaluation) (value, error) {
		v, err := start.eval(e)
		if err != nil || v.kind != objectKind {
			return p.missing, err
		}
		if found, ok := e.builtMember(*v, p.names); ok {
			return found, nil
		}
		return e.follow(p, v.bytes, core.Event(v.bytes).Get(p.Path)), nil
	})
}

// builtMember follows names through objects that the expression made, which keeps a decimal one.
func (b *budget) builtMember(v value, names [][]byte) (_ value, found bool) {
	for _, name := range names {
		if v.kind != objectKind || !v.parts.built {
			return null, false
		}
		v, _ = b.member(v, name)
	}
	return v, !v.isNull()
}

// eventField compiles a path from the event, or the whole event if it is empty. It is read once for each event.
func (c *compiler) eventField(text string) term {
	if t, known := c.fields[text]; known {
		return t
	}
	p := newPath(text)
	var found *glancedField
	if c.name(p); text != "" {
		found = &glancedField{Field: c.finder.Add(p.Path), mayBeLetter: p.parent != nil}
	}
	cell, round := c.newCell(), uint64(0)
	put(&c.fields, text, term{kinds: anyKind, key: "." + strconv.Quote(text), field: found, eval: func(e *evaluation) (*value, error) {
		v := &e.cells[cell]
		switch {
		case round == e.eventRound:
		case found == nil:
			*v = e.read(core.Value(e.event))
		case found.isShort(e):
			e.spend(p.cost(e.event))
			*v = value{kind: numberKind}
			v.number = found.number()
		default:
			*v = e.follow(p, e.event, found.Value())
		}
		round = e.eventRound
		return v, nil
	}})
	return c.fields[text]
}

// name records a path for [Set.Fields], without a last index, which may be that of a letter.
func (c *compiler) name(p *path) {
	named := *cmp.Or(p.parent, &p.Path)
	if named.String() != "" {
		put(&c.named, named.String(), named)
	}
}

// listAround returns the path of the list whose element a node is, if it is # and that list is a field.
func (c *compiler) listAround(node ast.Node) string {
	if pointer, is := node.(*ast.PointerNode); is && pointer.Name == "" {
		return c.looped
	}
	return ""
}

// pathOf returns the constant steps with which a node ends, and the node that
// they start from. That is nil for the event.
func (c *compiler) pathOf(node ast.Node) (base ast.Node, path string) {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		if n.Value == "$env" {
			return nil, ""
		} else if !isNil(n) && c.variableIn(n) == "" {
			return nil, n.Value
		}
	case *ast.ChainNode:
		return c.pathOf(n.Node)
	case *ast.MemberNode:
		if step := stepOf(n.Property); step != "" {
			base, path = c.pathOf(n.Node)
			if _, isName := n.Property.(*ast.StringNode); isName || path != "" {
				return base, strings.TrimPrefix(path+step, ".")
			}
		}
	}
	return node, ""
}

// stepOf spells a subscript as a step of a path, if it can be one.
func stepOf(property ast.Node) string {
	switch step := property.(type) {
	case *ast.IntegerNode:
		if step.Value < 1<<31 {
			return fmt.Sprintf("[%d]", step.Value)
		}
	case *ast.StringNode:
		if step.Value != "" && !strings.ContainsAny(step.Value, ".[") {
			return "." + step.Value
		} else if !strings.Contains(step.Value, "']") {
			return "['" + step.Value + "']"
		}
	}
	return ""
}

// path is a core.Path, with what it takes to follow it.
type path struct {
	core.Path
	steps   int
	missing value
	// names are the text between its dots.
	names [][]byte
	// A path that ends in an index also names a letter of the text at parent.
	parent *core.Path
	index  int
}

func newPath(text string) *path {
	p := &path{steps: 1 + strings.Count(text, ".") + strings.Count(text, "["), missing: value{kind: nullKind, bytes: []byte(text)}}
	p.names = bytes.Split([]byte(text), []byte("."))
	p.Path, _ = core.ParsePath(text) // pathOf spells only valid ones
	if open := strings.LastIndexByte(text, '['); open > 0 && text[len(text)-1] == ']' {
		if _, err := fmt.Sscanf(text[open:], "[%d]\n", &p.index); err == nil {
			parent, _ := core.ParsePath(text[:open])
			p.parent = &parent
		}
	}
	return p
}

// cost is the steps that a search for the path takes.
func (p *path) cost(object core.Event) int { return p.steps * (1 + len(object)/jsonPerStep) }

// follow takes the JSON that an object has at a path.
func (b *budget) follow(p *path, object core.Event, json core.Value) value {
	b.spend(p.cost(object))
	if !json.IsNull() {
		return b.read(json)
	}
	if p.parent != nil {
		if json := object.Get(*p.parent); !json.IsNull() && json[0] == '"' {
			return b.element(b.read(json), p.index)
		}
	}
	return p.missing
}

// get is null for whatever is not there, as a path is.
func get(e *evaluation, a []*value) (value, error) {
	found := null
	switch from, key := *a[0], a[1]; {
	case from.kind == objectKind && key.kind == textKind:
		found, _ = e.member(from, key.bytes)
	case from.kind == objectKind, from.kind == listKind && key.kind == textKind:
		return null, fmt.Errorf("%s cannot be looked up in %s", key, from)
	case key.kind == numberKind:
		found = e.element(from, key.whole())
	}
	if found.isNull() && found.bytes == nil { // it is a missing field, so it needs a name
		if found.bytes = a[1].bytes; a[1].kind == numberKind {
			found.bytes = a[1].number.Value()
		}
	}
	return found, nil
}

func (b *budget) member(object value, name []byte) (value, bool) {
	members := b.members(object)
	b.spend(8)
	if i, found := slices.BinarySearchFunc(members, name, func(m member, name []byte) int { return bytes.Compare(m.name, name) }); found {
		return members[i].value, true
	}
	return null, false
}

// element returns an item of a list or a letter of a text. A negative index counts from the end.
func (b *budget) element(from value, index int) value {
	if from.kind&(listKind|textKind) == 0 {
		return null
	}
	length := b.size(from)
	if index < 0 {
		index += length
	}
	switch {
	case index < 0 || index >= length:
		return null
	case from.kind == textKind:
		return textOf(letters(from.bytes, index, index+1))
	}
	return b.items(from)[index]
}

// size counts items, letters or members.
func (b *budget) size(v value) int {
	switch v.kind {
	case textKind:
		return countLetters(v.bytes)
	case objectKind:
		return len(b.members(v))
	}
	return b.length(v)
}

func slice(e *evaluation, a []*value) (value, error) {
	length := e.size(*a[0])
	position := func(v *value) int {
		if i := v.whole(); i >= 0 {
			return min(i, length)
		}
		return max(v.whole()+length, 0)
	}
	to := position(a[2])
	from := min(position(a[1]), to)
	if a[0].kind == textKind {
		return textOf(letters(a[0].bytes, from, to)), nil
	}
	return e.listOf(e.items(*a[0])[from:to]), nil
}
