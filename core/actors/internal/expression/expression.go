// Package expression evaluates expr-lang expressions on raw events. Only the
// fields that an expression names are decoded.
package expression

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"

	"github.com/polyp-run/polyp/core"
)

// Limits on an expression's text.
const (
	maxLength = 64 << 10
	maxNodes  = 10_000
)

// Expression is a compiled expression. It is not for concurrent use.
type Expression struct {
	program *vm.Program
	fields  []field
	// bare says that the expression is one field and nothing else.
	bare bool
	// calculates says that the result cannot be true or false.
	calculates bool

	machine vm.VM
	values  map[string]any
	budget  budget
}

// Compile checks and compiles an expression. Its error is one line.
func Compile(source string) (*Expression, error) {
	if strings.TrimSpace(source) == "" {
		return nil, errors.New("it is empty")
	}
	if len(source) > maxLength {
		return nil, fmt.Errorf("it is longer than the limit of %d KiB", maxLength>>10)
	}
	e := &Expression{values: map[string]any{}}
	// The guards hide operators from the type checker, so it first looks without them.
	plain, fields, err := e.compile(source, expr.Optimize(false))
	if err != nil {
		return nil, err
	}
	_, e.bare = plain.Node().(*ast.IdentifierNode)
	e.fields, e.calculates = fields, calculates(plain.Node())
	e.program, _, err = e.compile(source, expr.Patch(guards{}))
	return e, err
}

func (e *Expression) compile(source string, last expr.Option) (*vm.Program, []field, error) {
	finder := &fieldFinder{}
	options := []expr.Option{expr.Env(map[string]any{}), expr.AllowUndefinedVariables(), expr.MaxNodes(maxNodes), expr.Patch(finder)}
	program, err := expr.Compile(source, append(append(options, e.functions()...), last)...)
	if finder.err != nil {
		return nil, nil, finder.err
	}
	if err != nil {
		return nil, nil, oneLine(err)
	}
	return program, finder.fields(), nil
}

func calculates(node ast.Node) bool {
	if binary, ok := node.(*ast.BinaryNode); ok && strings.Contains(" + - * / % ** ^ .. ", " "+binary.Operator+" ") {
		return true
	}
	kind := node.Type().Kind()
	return kind != reflect.Bool && kind != reflect.Interface
}

// oneLine drops the excerpt that the library draws under its messages.
func oneLine(err error) error {
	var located *file.Error
	if errors.As(err, &located) {
		return fmt.Errorf("%s, at column %d", located.Message, located.Column+1)
	}
	return err
}

// CompileCondition is [Compile] for an expression that must be true or false.
func CompileCondition(source string) (*Expression, error) {
	e, err := Compile(source)
	if err == nil && e.calculates {
		return nil, errors.New("it must be true or false, as a comparison is")
	}
	return e, err
}

// Test reports whether a condition holds. It does not for an event that lacks a
// field which the expression takes for granted.
func (e *Expression) Test(event core.Event) (bool, error) {
	lacking := e.load(event)
	if lacking != nil && !lacking.excused(event) {
		return false, nil
	}
	result, err := e.run()
	holds, isBool := result.(bool)
	switch {
	case isBool || lacking != nil:
		return holds, nil
	case err != nil:
		return false, err
	}
	return false, errors.New("the result is neither true nor false")
}

// Value returns the result as JSON. A missing field counts as null.
func (e *Expression) Value(event core.Event) (core.Value, error) {
	if e.bare {
		return e.fields[0].in(event), nil
	}
	lacking := e.load(event)
	result, err := e.run()
	if err != nil && lacking != nil {
		return nil, fmt.Errorf("field %q is missing or null: %w", lacking.path, err)
	}
	if err != nil {
		return nil, err
	}
	return encode(result)
}

// load decodes the fields. It returns one that is missing or null, if any, and
// for preference one that is not excused.
func (e *Expression) load(event core.Event) (lacking *field) {
	for i := range e.fields {
		f := &e.fields[i]
		value := f.in(event)
		if value.IsNull() && (lacking == nil || lacking.excused(event)) {
			lacking = f
		}
		e.values[f.variable] = decode(value)
	}
	return lacking
}

func (e *Expression) run() (any, error) {
	e.budget = budget{}
	result, err := e.machine.Run(e.program, e.values)
	if err != nil {
		return nil, oneLine(err)
	}
	return result, nil
}
