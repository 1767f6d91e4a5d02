package aggregate

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/core/actors/internal/expression"
)

// until is a condition on a pane's aggregates. It is an ordinary expression, which
// is tested on an object of the columns that it names and of the calls in it.
type until struct {
	expressions expression.Set
	condition   *expression.Expression
	columns     []column
	// parts are those that the columns read.
	parts []*part

	// These are scratch space.
	trial  Tally
	object []byte
}

// SetUntil compiles a condition such as count() == last(of), which may also name the
// columns that have been added. Its error is one line.
func (s *Set) SetUntil(source string) error {
	u := new(until)
	source, err := s.hideCalls(u, source)
	if err != nil {
		return err
	}
	if u.condition, err = u.expressions.CompileCondition(source); err != nil {
		if saysWhere.MatchString(source) {
			return fmt.Errorf("%w; an aggregate with a condition goes in parentheses, as in (count() where failed) >= 3", err)
		}
		return err
	}
	for _, path := range u.expressions.Fields() {
		if err := u.need(path.String(), s.columns); err != nil {
			return err
		}
	}
	for _, col := range u.columns {
		if col.part == nil || slices.Contains(u.parts, col.part) {
			continue
		}
		if _, grows := col.part.accumulator.(*list); grows {
			return errors.New("it cannot read a list, which each event would copy; use count(x), or (count() where CONDITION)")
		}
		u.parts = append(u.parts, col.part)
	}
	s.until = u
	return nil
}

var (
	saysWhere = regexp.MustCompile(`\bwhere\b`)
	nameEnd   = regexp.MustCompile(`[\w$.#]`)
)

// hideCalls makes a column of each aggregate in a condition, and puts its name in its
// stead. The name is padded, so that an error in the rest is reported where it is.
func (s *Set) hideCalls(u *until, source string) (string, error) {
	var out strings.Builder
	done := 0
	for i := range unquoted(source) {
		if i < done || i > 0 && nameEnd.MatchString(source[i-1:i]) {
			continue
		}
		text, length := aggregateAt(source[i:])
		if length == 0 {
			continue
		}
		col, err := s.compile("$"+strconv.Itoa(len(u.columns)), "until", text)
		if err != nil {
			return "", err
		}
		u.columns = append(u.columns, col)
		fmt.Fprintf(&out, "%s%-*s", source[done:i], utf8.RuneCountInString(source[i:i+length]), col.name)
		done = i + length
	}
	return out.String() + source[done:], nil
}

// aggregateAt returns the aggregate with which a text starts, and how much of the text
// that takes. A call with other arguments, as in max(count(), 3), is the expression's own.
func aggregateAt(text string) (aggregate string, length int) {
	if text[0] == '(' {
		inside, after, closed := cutBracket(text[1:])
		if c, err := parseCall(inside); closed && err == nil && (c.ties || c.where != "") {
			return inside, len(text) - len(after)
		}
	}
	if c, rest, err := cutCall(text); err == nil && c.fits() && text[0] > ' ' {
		return text[:len(text)-len(rest)], len(text) - len(rest)
	}
	return "", 0
}

// need finds the column that a path of the condition starts with.
func (u *until) need(path string, shown []column) error {
	starts := func(col column) bool {
		rest, found := strings.CutPrefix(path, col.name)
		return found && (rest == "" || rest[0] == '.' || rest[0] == '[') || path == "['"+col.name+"']"
	}
	if slices.ContainsFunc(u.columns, starts) {
		return nil
	}
	i := slices.IndexFunc(shown, starts)
	if i < 0 {
		return fmt.Errorf("%s is none of the window's aggregates; for the field of the latest event that has it, write last(%[1]s)", path)
	}
	u.columns = append(u.columns, shown[i])
	return nil
}

// ReadByUntil spells the columns that the condition names.
func (s *Set) ReadByUntil() string {
	var named []string
	for _, col := range s.columns {
		if s.until != nil && slices.ContainsFunc(s.until.columns, func(read column) bool { return read.name == col.name }) {
			named = append(named, col.name+": "+col.text)
		}
	}
	slices.Sort(named)
	return strings.Join(named, ", ")
}

// Completes reports whether the condition would hold of the pane over [start, end), with the event
// that was read last in it. It works on a copy, so that an error leaves nothing to undo.
func (s *Set) Completes(c core.Context, pane *Tally, start, end, serial int64) (bool, error) {
	u := s.until
	if u == nil {
		return false, nil
	}
	s.event.serial = serial
	trial := u.emptyTrial(&s.layout)
	if pane.Count == 0 {
		pane = trial
	}
	for _, p := range u.parts {
		if pane.Count > 0 {
			p.merge(trial, pane)
		}
		if d, is := p.accumulator.(*distinct); is {
			d.members.find(c, pane)
		}
		if p.takes {
			p.add(trial, &s.event)
		}
	}
	trial.Count = pane.Count + 1
	u.object = append(appendColumns(append(u.object[:0], '{'), u.columns, window{trial, c, start, end}), '}')
	u.expressions.Start(u.object, c.Now())
	holds, err := u.condition.Test()
	if err != nil {
		return false, fmt.Errorf("until: %w", err)
	}
	return holds, nil
}

func (u *until) emptyTrial(l *layout) *Tally {
	t := &u.trial
	t.Count = 0
	l.prepare(t)
	clear(t.Words)
	for i := range t.Rankings {
		t.Rankings[i] = t.Rankings[i][:0]
	}
	if t.Rare != nil {
		clear(t.Rare.Digits)
		clear(t.Rare.Cardinalities)
		clear(t.Rare.Distributions)
	}
	return t
}
