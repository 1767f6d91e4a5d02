package expression

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/core/actors/internal/number"
	"github.com/polyp-run/polyp/core/actors/internal/reshape"
)

// term is a compiled part of an expression.
type term struct {
	// eval's result stands until the term is evaluated again, and must not be changed.
	// Pointers spare the copying of values, which would take half of a simple condition's time.
	eval func(*evaluation) (*value, error)
	// kinds are those that the result may have. It may always be null.
	kinds kind
	// constant is set if the term is a literal.
	constant *value
	// key, if it is set, is the same for terms that give the same for one event.
	key string
	// field is set if the term is a field of the event, and glance if it is a condition that has one.
	field  *glancedField
	glance glance
}

func constant(v value) term {
	t := term{eval: func(*evaluation) (*value, error) { return &v, nil }, kinds: v.kind, constant: &v}
	if v.kind&(textKind|numberKind) != 0 {
		t.key = fmt.Sprintf("%d%v%q", v.kind, v.number, v.bytes)
	}
	return t
}

// isScalar reports a literal without parts. A list or an object of those is built once.
func (t term) isScalar() bool { return t.constant != nil && t.constant.parts == nil }

// cannotBe reports a mistake that no event could avoid.
func (t term) cannotBe(wanted kind) bool { return t.kinds != nullKind && t.kinds&wanted == 0 }

// compiler turns a syntax tree into terms. It keeps its first error.
type compiler struct {
	finder reshape.Finder
	// fields has the term of each path that starts at the event, and named is for [Set.Fields].
	fields                  map[string]term
	named                   map[string]core.Path
	variables               []string
	cells, arguments, nodes int
	// calls holds the result of each that is outside any loop, by its key.
	calls map[string]*shared
	nesting
	readsTime bool
	err       error
}

func (c *compiler) newCell() int {
	c.cells++
	return c.cells - 1
}

// computed returns a term that keeps its result in a cell of its own.
func (c *compiler) computed(kinds kind, compute func(*evaluation) (value, error)) term {
	cell := c.newCell()
	return term{kinds: kinds, eval: func(e *evaluation) (_ *value, err error) {
		e.cells[cell], err = compute(e)
		return &e.cells[cell], err
	}}
}

func (c *compiler) fail(node ast.Node, format string, args ...any) term {
	if c.err == nil {
		c.err = located(node, fmt.Errorf(format, args...))
	}
	return constant(null)
}

func located(node ast.Node, err error) error {
	return fmt.Errorf("%w, at column %d", err, node.Location().From+1)
}

func (c *compiler) compile(node ast.Node) term {
	// The parser puts one node in two places for a < b < c and a ?: b, so its own count is not enough.
	if c.nodes++; c.nodes > 2*maxNodes {
		return c.fail(node, "it has more than the limit of %d nodes", maxNodes)
	}
	if isNil(node) {
		return constant(null)
	}
	if name := c.variableIn(node); name != "" {
		return c.variable(name)
	}
	switch n := node.(type) {
	case *ast.BoolNode:
		return constant(boolOf(n.Value))
	case *ast.IntegerNode:
		return constant(integerOf(n.Value))
	case *ast.FloatNode:
		return constant(numberOf(number.Number{Float: n.Value}))
	case *ast.StringNode:
		if !utf8.ValidString(n.Value) {
			return c.fail(n, "the text is not valid UTF-8")
		}
		return constant(textOf([]byte(n.Value)))
	case *ast.ArrayNode:
		return c.list(n, c.compile)
	case *ast.MapNode:
		return c.object(n)
	case *ast.IdentifierNode, *ast.MemberNode:
		return c.field(n)
	case *ast.ChainNode:
		return c.compile(n.Node)
	case *ast.SliceNode:
		return c.slice(n)
	case *ast.PointerNode:
		return c.pointer(n)
	case *ast.PredicateNode:
		return c.compile(n.Node)
	case *ast.UnaryNode:
		return c.apply(n, n.Operator, prefixOperators[n.Operator], c.compile(n.Node))
	case *ast.BinaryNode:
		return c.binary(n)
	case *ast.ConditionalNode:
		return c.conditional(n)
	case *ast.BuiltinNode:
		return c.call(n, n.Name, n.Arguments)
	case *ast.CallNode:
		if callee, ok := n.Callee.(*ast.IdentifierNode); ok {
			return c.call(n, callee.Value, n.Arguments)
		}
		return c.fail(n, "values have no methods; write upper(name), not name.upper()")
	case *ast.SequenceNode:
		return c.compile(n.Nodes[len(n.Nodes)-1])
	case *ast.VariableDeclaratorNode:
		return c.fail(n, "let is not supported; set the field in a map actor first")
	}
	return c.fail(node, "%s is not a JSON value", node)
}

func isNil(node ast.Node) bool {
	name, _ := node.(*ast.IdentifierNode)
	_, is := node.(*ast.NilNode)
	return is || name != nil && name.Value == "null"
}

// variableIn returns the name of a node that is $time or a declared variable.
func (c *compiler) variableIn(node ast.Node) string {
	if name, is := node.(*ast.IdentifierNode); is && (name.Value == "$time" || slices.Contains(c.variables, name.Value)) {
		return name.Value
	}
	return ""
}

func (c *compiler) variable(name string) term {
	if name == "$time" {
		c.readsTime = true
		return c.computed(numberKind, func(e *evaluation) (value, error) { return timeOf(e.time), nil })
	}
	index := slices.Index(c.variables, name)
	cell, round := c.newCell(), uint64(0)
	return term{kinds: anyKind, eval: func(e *evaluation) (*value, error) {
		if round != e.round {
			e.cells[cell], round = e.read(e.variables[index]), e.round
		}
		return &e.cells[cell], nil
	}}
}

func (c *compiler) list(n *ast.ArrayNode, compile func(ast.Node) term) term {
	elements := make([]term, len(n.Nodes))
	for i, node := range n.Nodes {
		elements[i] = compile(node)
	}
	build := func(e *evaluation) (value, error) {
		items := e.room(len(elements))
		for _, element := range elements {
			item, err := element.eval(e)
			if err != nil {
				return null, err
			}
			items = append(items, *item)
		}
		return e.listOf(items), nil
	}
	if slices.ContainsFunc(elements, func(t term) bool { return !t.isScalar() }) {
		return c.computed(listKind, build)
	}
	built, _ := build(&evaluation{})
	return constant(built)
}

func (c *compiler) object(n *ast.MapNode) term {
	var pairs [][2]term
	for _, node := range n.Pairs {
		pair := node.(*ast.PairNode)
		pairs = append(pairs, [2]term{c.compile(pair.Key), c.compile(pair.Value)})
	}
	build := func(e *evaluation) (value, error) {
		members := make([]member, len(pairs))
		for i, pair := range pairs {
			name, err := pair[0].eval(e)
			if err != nil {
				return null, err
			}
			if name.kind != textKind {
				return null, located(n, fmt.Errorf("a member's name must be text, not %s", name))
			}
			v, err := pair[1].eval(e)
			if err != nil {
				return null, err
			}
			members[i] = member{name.bytes, *v}
		}
		return e.objectOf(members)
	}
	if slices.ContainsFunc(pairs, func(pair [2]term) bool { return !pair[0].isScalar() || !pair[1].isScalar() }) {
		return c.computed(objectKind, build)
	}
	built, err := build(&evaluation{})
	if err != nil {
		return c.computed(objectKind, build)
	}
	return constant(built)
}

func (c *compiler) slice(n *ast.SliceNode) term {
	from, to := constant(integerOf(0)), constant(integerOf(maxMemory))
	whole := c.compile(n.Node)
	if n.From != nil {
		from = c.compile(n.From)
	}
	if n.To != nil {
		to = c.compile(n.To)
	}
	return c.apply(n, "a slice", sliceOperator, whole, from, to)
}

func (c *compiler) binary(n *ast.BinaryNode) term {
	switch n.Operator {
	case "&&", "and":
		return junction(c.condition(n.Left), c.condition(n.Right), false)
	case "||", "or":
		return junction(c.condition(n.Left), c.condition(n.Right), true)
	case "??":
		return coalesce(c.compile(n.Left), c.compile(n.Right))
	case "==", "!=":
		left, right := c.comparand(n.Left), c.comparand(n.Right)
		if right.kinds != nullKind && left.cannotBe(right.kinds) {
			return c.fail(n, "%s is never equal to %s", left.kinds, right.kinds)
		}
		return c.apply(n, n.Operator, operators[n.Operator], left, right)
	case "in":
		if span, ok := n.Right.(*ast.BinaryNode); ok && span.Operator == ".." {
			return c.apply(n, "in", inRangeOperator, c.comparand(n.Left), c.compile(span.Left), c.compile(span.Right))
		}
		return c.apply(n, "in", operators["in"], c.comparand(n.Left), c.comparand(n.Right))
	}
	return c.apply(n, n.Operator, operators[n.Operator], c.compile(n.Left), c.compile(n.Right))
}
