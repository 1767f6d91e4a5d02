package aggregate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser/lexer"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/core/actors/internal/expression"
)

// AddColumn compiles an aggregate, such as sum(price * qty) where paid. Its error
// is one line.
func (s *Set) AddColumn(name, text string) error {
	col, err := s.compile(name, "aggregate "+name, text)
	if err != nil {
		return err
	}
	if col.part == nil {
		s.counts = true
	} else {
		col.part.shown = true
	}
	s.columns = append(s.columns, col)
	return nil
}

// builder compiles one call.
type builder struct {
	*Set
	call
	// of and by are the arguments that are expressions, or nil.
	of, by    *argument
	condition *expression.Expression
	label     string
	// part is what the column reads.
	part *part
}

func (s *Set) compile(name, label, text string) (col column, err error) {
	b := &builder{Set: s, label: label}
	if b.call, err = parseCall(text); err != nil {
		return col, err
	}
	if b.of, err = b.argument("x"); err != nil {
		return col, err
	}
	if b.by, err = b.argument("by"); err != nil {
		return col, err
	}
	if b.where != "" {
		if b.condition, err = s.expressions.CompileCondition(b.where); err != nil {
			return col, fmt.Errorf("bad condition %s: %w", b.where, err)
		}
	}
	b.watchLiteral()
	write, err := b.function.build(b)
	return column{name: name, text: text, quotedName: string(core.Text(name)), part: b.part, write: write}, err
}

// argument compiles the one for a parameter, if the call has it.
func (b *builder) argument(parameter string) (*argument, error) {
	i := slices.Index(b.function.parameters, parameter)
	if i < 0 || i >= len(b.arguments) {
		return nil, nil
	}
	source, compile := b.arguments[i], b.expressions.Compile
	if b.function.numeric {
		compile = b.expressions.CompileNumber
	}
	x, err := compile(source)
	switch {
	case err != nil && source == "*":
		return nil, fmt.Errorf("* is no expression; count() counts events, and %s is the whole event", wholeEvent)
	case source == "":
		return nil, fmt.Errorf("its %s is missing", parameter)
	case err != nil && strings.ContainsAny(source, `"$`):
		return nil, fmt.Errorf("bad expression %s: %w", source, err)
	case err != nil:
		return nil, fmt.Errorf("bad expression %s: %w; for a field of that name write %s", source, err, asField(source))
	}
	_, isField := x.Field()
	return &argument{expression: x, source: source, plain: isField || source == wholeEvent}, checkSpelling(source)
}

// isCondition reports whether an expression is a test, where a field could be anything.
func (b *builder) isCondition(source string) bool {
	_, notCondition := b.expressions.CompileCondition(source)
	_, notNumber := b.expressions.CompileNumber(source)
	return notCondition == nil && notNumber != nil
}

// watchLiteral covers the calls in which version 1 took any argument for a path.
func (b *builder) watchLiteral() {
	if !b.function.tookPath || b.where != "" || cannotBeName(b.of.source) {
		return
	}
	path, err := core.ParsePath(b.of.source)
	if err == nil && !slices.ContainsFunc(b.literals, func(l literal) bool { return l.path.String() == b.of.source }) {
		b.literals = append(b.literals, literal{b.label, path})
	}
}

// share returns the accumulator of a kind for the call's arguments and condition,
// and makes it if no other column has.
func share[A accumulator](b *builder, kind string, create func() A) A {
	id := fmt.Sprintf("%s %q %q %t %q", kind, meaningOf(b.of), meaningOf(b.by), b.ties, tokensOf(b.where))
	if i := slices.IndexFunc(b.parts, func(p *part) bool { return p.id == id }); i >= 0 {
		b.part = b.parts[i]
		return b.part.accumulator.(A)
	}
	b.part = &part{id: id, meets: true}
	if i := slices.IndexFunc(b.parts, func(p *part) bool { return p.where == b.condition }); i >= 0 && b.condition != nil {
		b.part.tester = b.parts[i]
	} else {
		b.part.tester, b.part.where = b.part, b.condition
	}
	if b.where != "" || b.by != nil || !b.of.plain {
		b.part.label = b.label
	}
	a := create()
	b.part.accumulator, b.parts = a, append(b.parts, b.part)
	return a
}

// meaningOf is equal for arguments that differ only in spacing, or in how they spell one field.
func meaningOf(a *argument) string {
	if a == nil {
		return ""
	}
	if path, is := a.expression.Field(); is {
		return "field " + path.String()
	}
	return tokensOf(a.source)
}

func tokensOf(source string) string {
	tokens, err := lexer.Lex(file.NewSource(source))
	if err != nil {
		return source
	}
	return fmt.Sprint(tokens)
}
