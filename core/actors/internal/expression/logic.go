package expression

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"strconv"

	"github.com/expr-lang/expr/ast"

	"github.com/polyp-run/polyp/internal/engine/rawjson"
)

// asCondition refuses a result other than true, false and null.
func asCondition(v *value, err error) (*value, error) {
	switch {
	case err != nil || v.isNull():
		return &null, err
	case v.kind != boolKind:
		return &null, fmt.Errorf("a condition must be true or false, not %s", v)
	}
	return v, nil
}

func (c *compiler) condition(node ast.Node) term {
	t := c.compile(node)
	if t.kinds == boolKind {
		return t
	} else if t.cannotBe(boolKind) {
		return c.fail(node, "a condition must be true or false, not %s", t.kinds)
	}
	return term{kinds: boolKind, eval: func(e *evaluation) (*value, error) { return asCondition(t.eval(e)) }}
}

// verdict gathers conditions that are joined by "or", where true is decisive, or
// by "and", where false is. A decisive one outweighs errors, and an error
// outweighs nulls, so the order of the conditions does not matter.
type verdict struct {
	decisive, decided, unknown bool
	err                        error
}

// add reports whether the verdict is now decided.
func (v *verdict) add(b *budget, condition *value, err error) bool {
	switch {
	case err != nil:
		b.spend(errorSteps)
		v.err = cmp.Or(v.err, err)
	case condition.isNull():
		v.unknown = true
	case condition.truth == v.decisive:
		v.decided = true
	}
	return v.decided
}

func (v *verdict) result() (*value, error) {
	switch {
	case !v.decided && (v.err != nil || v.unknown):
		return &null, v.err
	case v.decided == v.decisive:
		return &isTrue, nil
	}
	return &isFalse, nil
}

func junction(left, right term, decisive bool) term {
	return term{kinds: boolKind, eval: func(e *evaluation) (*value, error) {
		v := verdict{decisive: decisive}
		if condition, err := left.eval(e); !v.add(&e.budget, condition, err) {
			condition, err = right.eval(e)
			v.add(&e.budget, condition, err)
		}
		return v.result()
	}}.withGlance(left.glance.joined(right.glance, decisive))
}

func not(_ *evaluation, a []*value) (value, error) { return negated(*a[0], nil) }

func negated(condition value, err error) (value, error) {
	condition.truth = condition.kind == boolKind && !condition.truth
	return condition, err
}

// conditional takes its second branch for null, as SQL's CASE does.
func (c *compiler) conditional(n *ast.ConditionalNode) term {
	test, then, otherwise := c.condition(n.Cond), c.compile(n.Exp1), c.compile(n.Exp2)
	return term{kinds: then.kinds | otherwise.kinds, eval: func(e *evaluation) (*value, error) {
		condition, err := test.eval(e)
		if err != nil {
			return nil, err
		} else if condition.truth {
			return then.eval(e)
		}
		return otherwise.eval(e)
	}}
}

func coalesce(first, second term) term {
	return term{kinds: first.kinds | second.kinds, eval: func(e *evaluation) (*value, error) {
		if v, err := first.eval(e); err != nil || !v.isNull() {
			return v, err
		}
		return second.eval(e)
	}}
}

// comparand compiles an operand of ==, != or in, where a nil that is written out makes a test for null.
func (c *compiler) comparand(node ast.Node) term {
	if list, ok := node.(*ast.ArrayNode); ok {
		return c.list(list, c.comparand)
	} else if isNil(node) {
		return constant(value{kind: nullKind, sought: true})
	}
	return c.compile(node)
}

// equal is the operator ==.
func (b *budget) equal(x, y *value) (value, error) {
	switch {
	case x.sought || y.sought:
		return boolOf(x.kind == y.kind), nil
	case x.isNull() || y.isNull():
		return null, nil
	case x.kind != y.kind && (b.quotes(x, y) || b.quotes(y, x)):
		return null, fmt.Errorf("%s and %s differ only in their type", *x, *y)
	}
	return boolOf(b.same(x, y)), nil
}

// quotes reports whether a text spells a number or a truth. Whether the two are equal depends on what their writer meant.
func (b *budget) quotes(text, v *value) bool {
	switch {
	case text.kind != textKind:
		return false
	case v.kind == boolKind:
		return string(text.bytes) == strconv.FormatBool(v.truth)
	case v.kind == numberKind:
		n, ok := b.parseNumber(text.bytes)
		return ok && n.Compare(v.number) == 0
	}
	return false
}

// same reports whether two values are one JSON value. Within a list or an object, null is the same as null.
func (b *budget) same(x, y *value) bool {
	b.spend(1)
	if x.kind != y.kind {
		return false
	}
	switch x.kind {
	case numberKind:
		return b.compare(x, y) == 0 && !x.isNaN()
	case textKind:
		b.spend(min(len(x.bytes), len(y.bytes)) / jsonPerStep)
		return bytes.Equal(x.bytes, y.bytes)
	case hugeKind:
		b.spend(10 + len(x.bytes) + len(y.bytes))
		return rawjson.Key(x.bytes) == rawjson.Key(y.bytes)
	case listKind:
		if b.length(*x) != b.length(*y) {
			return false
		}
		xs, ys := b.items(*x), b.items(*y)
		for i := range xs {
			if !b.same(&xs[i], &ys[i]) {
				return false
			}
		}
	case objectKind:
		xs, ys := b.members(*x), b.members(*y)
		for i := range min(len(xs), len(ys)) {
			b.spend(1 + len(xs[i].name)/jsonPerStep)
			if !bytes.Equal(xs[i].name, ys[i].name) || !b.same(&xs[i].value, &ys[i].value) {
				return false
			}
		}
		return len(xs) == len(ys)
	}
	return x.truth == y.truth
}

func (v *value) isNaN() bool { return math.IsNaN(v.number.Float) }

// compare orders two numbers, or two texts by their code points.
func (b *budget) compare(x, y *value) int {
	if x.kind == textKind {
		b.spend(min(len(x.bytes), len(y.bytes)) / jsonPerStep)
		return bytes.Compare(x.bytes, y.bytes)
	}
	b.spend(x.weight() + y.weight())
	return x.number.Compare(y.number)
}

// comparison is true if compare gives from low to high.
func comparison(low, high int) *function {
	return &function{takes: twoScalars, alike: true, gives: boolKind, quick: quickComparison(low, high), glance: glanceAtOrder(low, high), run: func(e *evaluation, a []*value) (value, error) {
		order := e.compare(a[0], a[1])
		return boolOf(order >= low && order <= high && !a[0].isNaN() && !a[1].isNaN()), nil
	}}
}

// in is == with each item, joined by "or". For an object it asks for a member's name.
func in(e *evaluation, a []*value) (value, error) {
	wanted := a[0]
	if a[1].kind == objectKind {
		if wanted.isNull() {
			return inNothing(wanted), nil
		} else if wanted.kind != textKind {
			return null, fmt.Errorf("%s cannot be looked up in an object", *wanted)
		}
		e.spend(wanted.weight())
		_, found := e.member(*a[1], wanted.bytes)
		return boolOf(found), nil
	}
	v, items := verdict{decisive: true}, e.items(*a[1])
	for i := range items {
		e.spend(1)
		if equal, err := e.equal(wanted, &items[i]); v.add(&e.budget, &equal, err) {
			break
		}
	}
	found, err := v.result()
	return *found, err
}

// inNothing answers whether a null is among things that are never null.
func inNothing(v *value) value {
	if v.sought {
		return boolOf(false)
	}
	return null
}

// inRange is in for a range, which it does not build.
func inRange(e *evaluation, a []*value) (value, error) {
	wanted, low, high := a[0], a[1], a[2]
	if err := checkRange(low, high); err != nil || e.compare(low, high) > 0 {
		return boolOf(false), err
	}
	nearest := *low
	switch wanted.kind {
	case nullKind:
		return inNothing(wanted), nil
	case numberKind:
		nearest = *wanted
	case textKind:
		n, _ := e.parseNumber(wanted.bytes)
		nearest = numberOf(n)
	}
	if !nearest.number.IsWhole() || e.compare(&nearest, low) < 0 || e.compare(&nearest, high) > 0 {
		return boolOf(false), nil
	}
	return e.equal(wanted, &nearest)
}
