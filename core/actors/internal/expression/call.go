package expression

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
)

// function declares an operator or a function. The declaration alone decides
// which arguments are refused, and what a null one gives.
type function struct {
	// takes has the kinds of each argument. A null for an argument that does not
	// take one makes the result null.
	takes []kind
	// optional counts the last arguments that may be left out. With repeats, the last may come again.
	optional int
	repeats  bool
	// alike says that both arguments must be of one kind.
	alike bool
	// arithmetic says that a missing field among the arguments is needed.
	arithmetic bool
	gives      kind
	run        body
	// quick answers for the commonest pairs of arguments as run would, and otherwise gives nil.
	// It may put its result in the cell.
	quick func(x, y, cell *value) *value
	// glance makes a shortcut for a call on a field and a literal, or gives nil.
	glance func(*glancedField, *value) glance
	// prepare makes the body for one call, if there is work to be done once on its literal arguments.
	prepare func([]term) (body, error)
	// each takes the place of run if the second argument is worked out for each
	// item of the first. That argument is not in takes.
	each func(loop, []*value) (value, error)
}

// body does a function's work. It must not keep its slice of arguments.
type body func(*evaluation, []*value) (value, error)

// prepare returns a way to read an argument that is text with a meaning, such as a
// regular expression. A literal is read now, so its mistakes make the expression invalid.
func prepare[T any](argument term, read func(*budget, []byte) (T, error)) (func(*budget, *value) (T, error), error) {
	if argument.constant == nil || argument.kinds != textKind {
		return func(b *budget, v *value) (T, error) { return read(b, v.bytes) }, nil
	}
	fixed, err := read(unlimited(), argument.constant.bytes)
	return func(*budget, *value) (T, error) { return fixed, nil }, err
}

func (f *function) kindsAt(i int) kind { return f.takes[min(i, len(f.takes)-1)] }

func (c *compiler) call(node ast.Node, name string, nodes []ast.Node) term {
	f := functions[name]
	if f == nil {
		return c.fail(node, "there is no function %s; the functions are %s", name, strings.Join(slices.Sorted(maps.Keys(functions)), ", "))
	}
	if f.each != nil {
		return c.loop(node, name, f, nodes)
	}
	arguments := c.compileAll(nodes)
	return c.share(name, arguments, c.apply(node, name, f, arguments...))
}

// shared is the result of equal calls in one round.
type shared struct {
	round  uint64
	result *value
}

// share lets a call on fields and literals take the result of an equal one.
// Each still fails by itself, since an error names its place.
func (c *compiler) share(name string, arguments []term, call term) term {
	const longestKey = 500
	key := name + "("
	for _, argument := range arguments {
		if argument.key == "" || c.looping || len(key)+len(argument.key) > longestKey {
			return call
		}
		key += argument.key + ","
	}
	key += ")"
	s := cmp.Or(c.calls[key], new(shared))
	put(&c.calls, key, s)
	return term{kinds: call.kinds, key: key, eval: func(e *evaluation) (*value, error) {
		if s.round != e.round {
			result, err := call.eval(e)
			if err != nil {
				return nil, err
			}
			s.round, s.result = e.round, result
		}
		return s.result, nil
	}}
}

func (c *compiler) compileAll(nodes []ast.Node) []term {
	terms := make([]term, len(nodes))
	for i, node := range nodes {
		terms[i] = c.compile(node)
	}
	return terms
}

// apply checks what can be known of the arguments without an event.
func (c *compiler) apply(node ast.Node, name string, f *function, arguments ...term) term {
	if n := len(arguments); n < len(f.takes)-f.optional {
		return c.fail(node, "%s has too few arguments", name)
	} else if n > len(f.takes) && !f.repeats {
		return c.fail(node, "%s has too many arguments", name)
	}
	for i, argument := range arguments {
		if argument.cannotBe(f.kindsAt(i)) {
			return c.fail(node, "%s takes %s, not %s", name, f.kindsAt(i), argument.kinds)
		}
	}
	if f.alike && arguments[1].kinds != nullKind && arguments[0].cannotBe(arguments[1].kinds) {
		return c.fail(node, mismatch, name, arguments[0].kinds, arguments[1].kinds)
	}
	if f.prepare != nil {
		var err error
		prepared := *f
		if prepared.run, err = f.prepare(arguments); err != nil {
			return c.fail(node, "%w", err)
		}
		f = &prepared
	}
	site := &callSite{f, node, name, arguments, c.arguments, c.newCell()}
	c.arguments += len(arguments)
	if f.quick == nil {
		return term{kinds: f.gives, eval: site.eval}
	}
	call := term{kinds: f.gives, eval: site.evalPair}
	if field, literal := arguments[0].field, arguments[1].constant; f.glance != nil && field != nil && literal != nil {
		return call.withGlance(f.glance(field, literal))
	}
	return call
}

const mismatch = "%s takes two numbers or two texts, not %s and %s"

// callSite is one use of a function.
type callSite struct {
	*function
	node      ast.Node
	name      string
	arguments []term
	// first and cell are its own places in the evaluation. No call runs within itself.
	first, cell int
}

func (s *callSite) eval(e *evaluation) (_ *value, err error) {
	values := e.arguments[s.first:][:len(s.arguments)]
	for i := range values {
		if values[i], err = s.arguments[i].eval(e); err != nil {
			return nil, err
		}
	}
	return s.applyTo(e, values)
}

func (s *callSite) evalPair(e *evaluation) (*value, error) {
	x, err := s.arguments[0].eval(e)
	if err != nil {
		return nil, err
	}
	y := s.arguments[1].constant
	if y == nil {
		if y, err = s.arguments[1].eval(e); err != nil {
			return nil, err
		}
	}
	if result := s.quick(x, y, &e.cells[s.cell]); result != nil {
		return result, nil
	}
	return s.applyTo(e, append(e.arguments[s.first:s.first], x, y))
}

func (s *callSite) applyTo(e *evaluation, values []*value) (*value, error) {
	result := &e.cells[s.cell]
	absent, err := s.check(e, values)
	if absent != nil {
		*result = s.lacking(absent)
	} else if err != nil {
		return nil, located(s.node, err)
	} else if *result, err = s.run(e, values); err != nil && s.each == nil { // a loop's body gives its own place
		return nil, located(s.node, err)
	}
	return result, err
}

// check charges for the arguments, and returns one whose absence decides the result.
func (s *callSite) check(e *evaluation, a []*value) (absent *value, err error) {
	for i := range a {
		switch v, wanted := a[i], s.kindsAt(i); {
		case wanted == anyKind: // what takes anything charges for what it looks at
		case v.kind&wanted != 0:
			e.spend(v.weight())
		case !v.isNull():
			return nil, fmt.Errorf("%s takes %s, not %s", s.name, wanted, *v)
		case absent == nil || v.needed || absent.bytes == nil:
			absent = v
		}
	}
	if absent == nil && s.alike && a[0].kind != a[1].kind {
		return nil, fmt.Errorf(mismatch, s.name, a[0], a[1])
	}
	return absent, nil
}

// lacking returns the null that the function gives for a null argument.
func (f *function) lacking(absent *value) value {
	if f.gives == boolKind {
		return null
	}
	return value{kind: nullKind, bytes: absent.bytes, needed: absent.needed || f.arithmetic && absent.bytes != nil}
}
