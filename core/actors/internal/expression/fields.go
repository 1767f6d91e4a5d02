package expression

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/polyp-run/polyp/core"
)

// field is a place in the event that an expression names.
type field struct {
	// path is empty for the whole event.
	path core.Path
	// variable stands for the field in the compiled program.
	variable string
	// excuses are the paths, at or above this one, whose absence the expression
	// allows for.
	excuses []core.Path
}

func (f *field) excused(event core.Event) bool {
	return slices.ContainsFunc(f.excuses, func(path core.Path) bool { return event.Get(path).IsNull() })
}

func (f *field) in(event core.Event) core.Value {
	if f.variable == variablePrefix {
		return core.Value(event)
	}
	return event.Get(f.path)
}

// variablePrefix keeps a field called count or type apart from the function.
const variablePrefix = "$."

// fieldFinder replaces each path, such as items[0].sku, by one variable. Nodes
// are visited from the inside out, so a path grows a step at a time.
type fieldFinder struct {
	variables []*ast.IdentifierNode
	// optional holds the variables that are tested against nil, or have a ?? or ?.
	optional []string
	err      error
}

func (f *fieldFinder) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		f.identifier(node, n)
	case *ast.MemberNode:
		if variable := asVariable(n.Node); variable != nil && !n.Method {
			if longer, ok := extend(variable.Value, n.Property); ok {
				variable.Value, *node = longer, variable
			}
		}
	case *ast.ChainNode:
		if f.allowAbsence(n.Node) {
			*node = n.Node
		}
	case *ast.BinaryNode:
		equality := n.Operator == "==" || n.Operator == "!="
		if n.Operator == "??" || equality && isNil(n.Right) {
			f.allowAbsence(n.Left)
		} else if equality && isNil(n.Left) {
			f.allowAbsence(n.Right)
		}
	case *ast.CallNode:
		f.call(n)
	case *ast.BuiltinNode:
		f.checkFunction(n.Name)
	case *ast.VariableDeclaratorNode:
		f.err = errors.New("let is not supported; set the field in a map actor first")
	}
}

func (f *fieldFinder) identifier(node *ast.Node, n *ast.IdentifierNode) {
	if n.Value == "null" {
		ast.Patch(node, &ast.NilNode{})
		return
	}
	variable := &ast.IdentifierNode{Value: variablePrefix}
	if n.Value != "$env" {
		variable.Value += n.Value
	}
	f.variables = append(f.variables, variable)
	ast.Patch(node, variable)
}

// call turns the callee, which was taken for a field, back into a name.
func (f *fieldFinder) call(n *ast.CallNode) {
	callee := asVariable(n.Callee)
	if callee == nil {
		f.err = errors.New("values have no methods; write upper(name), not name.upper()")
		return
	}
	callee.Value = strings.TrimPrefix(callee.Value, variablePrefix)
	f.variables = slices.DeleteFunc(f.variables, func(v *ast.IdentifierNode) bool { return v == callee })
	f.checkFunction(callee.Value)
}

func (f *fieldFinder) checkFunction(name string) {
	if !slices.Contains(functionNames, name) {
		f.err = fmt.Errorf("there is no function %s; the functions are %s", name, strings.Join(functionNames, ", "))
	}
}

func (f *fieldFinder) allowAbsence(node ast.Node) bool {
	variable := asVariable(node)
	if variable != nil {
		f.optional = append(f.optional, variable.Value)
	}
	return variable != nil
}

func (f *fieldFinder) fields() []field {
	var fields []field
	seen := map[string]bool{}
	for _, variable := range f.variables {
		name := variable.Value
		if seen[name] {
			continue
		}
		seen[name] = true
		found := field{path: pathOf(name), variable: name}
		for _, outer := range f.optional {
			if name == outer || strings.HasPrefix(name, outer+".") || strings.HasPrefix(name, outer+"[") {
				found.excuses = append(found.excuses, pathOf(outer))
			}
		}
		fields = append(fields, found)
	}
	return fields
}

func pathOf(variable string) core.Path {
	path, _ := core.ParsePath(strings.TrimPrefix(variable, variablePrefix)) // extend writes only valid ones
	return path
}

// extend adds a step to a variable's path, if the step is a constant.
func extend(variable string, property ast.Node) (string, bool) {
	switch step := property.(type) {
	case *ast.IntegerNode:
		return fmt.Sprintf("%s[%d]", variable, step.Value), step.Value >= 0 && step.Value < 1<<31
	case *ast.StringNode:
		switch {
		case step.Value == "" || strings.ContainsAny(step.Value, ".["):
			return variable + "['" + step.Value + "']", !strings.Contains(step.Value, "']")
		case variable == variablePrefix:
			return variable + step.Value, true
		}
		return variable + "." + step.Value, true
	}
	return "", false
}

func asVariable(node ast.Node) *ast.IdentifierNode {
	variable, _ := node.(*ast.IdentifierNode)
	return variable
}

func isNil(node ast.Node) bool {
	_, is := node.(*ast.NilNode)
	return is
}
