// Package expression evaluates expressions on raw events. The syntax and its
// parser are Expr's. The meaning is this package's own, so that every operator
// and function shares one kind of value, one rule for null and one budget.
package expression

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"github.com/expr-lang/expr/ast"
	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/core/actors/internal/number"
	"github.com/polyp-run/polyp/core/actors/internal/reshape"
)

// Set holds the expressions that one actor works out for each event. They share
// the reading of fields, and equal ones are worked out once. The zero Set is
// empty and ready. It is not for concurrent use, and must not be copied.
type Set struct {
	compiler    compiler
	evaluation  evaluation
	expressions map[string]*Expression
}

// Expression is a member of a [Set]. Its methods give its result for the event of
// the latest [Set.Start], which is not worked out until one of them is called.
type Expression struct {
	root       term
	evaluation *evaluation

	// round says when the result and the error were worked out.
	round  uint64
	result *value
	err    error
	// json is the room in which results are written.
	json []byte
}

// evaluation is all that changes while a set's expressions run on one event.
type evaluation struct {
	budget
	scope
	event core.Event
	time  int64
	// round goes up with each event and each binding. What was worked out in an earlier
	// one is stale, except for the fields that were read since the event's own round.
	round, eventRound uint64
	// variables holds the JSON that each is bound to.
	variables []core.Value
	// cells has a place for each field and variable, and for the latest result of each call.
	cells []value
	// arguments has places for those of each call, which spares it an allocation.
	arguments []*value
}

// Compile checks an expression and adds it to the set. Its error is one line.
func (s *Set) Compile(source string) (*Expression, error) {
	if x := s.expressions[strings.TrimSpace(source)]; x != nil {
		return x, nil
	}
	node, err := parse(source)
	if err != nil {
		return nil, err
	}
	x, err := s.compileNode(node)
	if err == nil {
		put(&s.expressions, strings.TrimSpace(source), x)
	}
	return x, err
}

// put sets an entry of a map that may be nil.
func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}

func parse(source string) (ast.Node, error) {
	if strings.TrimSpace(source) == "" {
		return nil, errors.New("it is empty")
	}
	if len(source) > maxLength {
		return nil, fmt.Errorf("it is longer than the limit of %d KiB", maxLength>>10)
	}
	tree, err := parser.Parse(source)
	if located, ok := errors.AsType[*file.Error](err); ok {
		return nil, fmt.Errorf("%s, at column %d", located.Message, located.Column+1)
	} else if err != nil {
		return nil, err
	}
	return tree.Node, nil
}

func (s *Set) compileNode(node ast.Node) (*Expression, error) {
	c, e := &s.compiler, &s.evaluation
	c.nodes, c.err = 0, nil
	x := &Expression{root: c.compile(node), evaluation: e}
	if c.err != nil {
		return nil, c.err
	}
	e.cells = append(e.cells, make([]value, c.cells-len(e.cells))...)
	e.arguments = append(e.arguments, make([]*value, c.arguments-len(e.arguments))...)
	return x, nil
}

// CompileCondition is [Set.Compile] for an expression that must be true or false.
func (s *Set) CompileCondition(source string) (*Expression, error) {
	x, err := s.Compile(source)
	if err == nil && x.root.kinds&boolKind == 0 {
		return nil, errors.New("it must be true or false, as a comparison is")
	}
	return x, err
}

// CompileNumber is [Set.Compile] for an expression that must be a number.
func (s *Set) CompileNumber(source string) (*Expression, error) {
	x, err := s.Compile(source)
	if err == nil && x.root.cannotBe(numberKind) {
		return nil, fmt.Errorf("it must be a number, not %s", x.root.kinds)
	}
	return x, err
}

// ReadsTime reports whether an expression names $time.
func (s *Set) ReadsTime() bool { return s.compiler.readsTime }

// Fields lists the fields of the event that the expressions name. One that they
// name in the elements of a list follows the list's path, as in items.price.
func (s *Set) Fields() []core.Path {
	return slices.SortedFunc(maps.Values(s.compiler.named), func(x, y core.Path) int { return strings.Compare(x.String(), y.String()) })
}

// Finder returns what finds the set's fields, so that the actor's own can be found in the same pass.
func (s *Set) Finder() *reshape.Finder { return &s.compiler.finder }

// Declare makes a name that begins with $ a variable of the expressions that are
// compiled afterwards. Variables are numbered from 0.
func (s *Set) Declare(name string) {
	s.compiler.variables = append(s.compiler.variables, name)
	s.evaluation.variables = append(s.evaluation.variables, nil)
}

// Start turns to an event, whose time is in epoch milliseconds.
func (s *Set) Start(event core.Event, time int64) {
	e := &s.evaluation
	s.compiler.finder.Start(event)
	e.event, e.time = event, time
	if e.forget(); e.arenas.used() {
		e.arenas.reset()
	}
}

// Bind gives a variable a value, after which results are worked out afresh. Nil is null.
func (s *Set) Bind(variable int, json core.Value) {
	s.evaluation.variables[variable] = json
	s.evaluation.round++
}

// forget makes stale all that has been worked out.
func (e *evaluation) forget() {
	e.round++
	e.eventRound = e.round
}

// Field returns the path of an expression that is one field and nothing else.
func (x *Expression) Field() (path core.Path, is bool) {
	if x.root.field == nil {
		return path, false
	}
	return x.root.field.Path(), true
}

// Test reports whether a condition is true, as opposed to false or null.
func (x *Expression) Test() (bool, error) {
	if glance := x.root.glance; glance != nil {
		if truth, known := glance(x.evaluation); known {
			return truth, nil
		}
	}
	result, err := asCondition(x.evaluate())
	return result.truth, err
}

// ShortField is a quick way to the commonest result of [Expression.Number]: a field of up to 15 digits.
func (x *Expression) ShortField() (n number.Number, is bool) {
	if f := x.root.field; f != nil && f.isShort(x.evaluation) {
		return f.number(), true
	}
	return n, false
}

// Number returns a finite number, or false for null. Any other result is an error.
func (x *Expression) Number() (n number.Number, found bool, err error) {
	switch v, err := x.evaluate(); {
	case err != nil:
		return n, false, err
	case v.kind == numberKind && v.number.IsFinite():
		return v.number, true, nil
	case v.kind == numberKind:
		return n, false, errNotFinite
	case v.needed:
		return n, false, v.missing()
	case v.isNull():
		return n, false, nil
	case x.root.field != nil && x.root.field.Value() != nil:
		_, err = x.evaluation.event.Number(x.root.field.Path())
		return n, false, err
	default:
		return n, false, fmt.Errorf("the result is %s, not a number", v)
	}
}

// Value returns the result as JSON. Its bytes stand until the next [Set.Start] or [Set.Bind].
func (x *Expression) Value() (_ core.Value, err error) {
	e := x.evaluation
	if x.root.field != nil {
		if json := x.root.field.Value(); json != nil {
			return json, nil
		} else if !x.root.field.mayBeLetter {
			x.json = append(x.json[:0], "null"...)
			return x.json, nil
		}
	}
	result, err := x.evaluate()
	if err != nil {
		return nil, err
	}
	e.steps, e.memory = 0, 0
	defer e.catch(&err)
	if x.json, err = e.appendJSON(x.json[:0], *result); err != nil {
		return nil, err
	}
	return x.json, checkDepth(x.json)
}

func (x *Expression) evaluate() (*value, error) {
	e := x.evaluation
	if x.round == e.round {
		return x.result, x.err
	}
	result, err := e.run(x.root)
	if e.memory <= keptMemory {
		x.result, x.err, x.round = result, err, e.round
		return result, err
	}
	if err == nil {
		result = new(*result)
	}
	e.release()
	return result, err
}

// keptMemory is how much an expression may leave in the cells, for others to share.
const keptMemory = 1 << 20

// release lets go of all that has been worked out.
func (e *evaluation) release() {
	clear(e.cells)
	clear(e.arguments)
	e.scope, e.arenas = scope{}, arenas{}
	e.forget()
}

func (e *evaluation) run(root term) (_ *value, err error) {
	e.steps, e.memory, e.pattern = 0, 0, nil
	defer e.catch(&err)
	return root.eval(e)
}

// catch reports a limit that was passed.
func (e *evaluation) catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case limitError:
		e.release() // since a field may be half decoded
		*err = cause
	default:
		panic(cause)
	}
}
