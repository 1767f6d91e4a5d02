package aggregate

import (
	"cmp"
	"strconv"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/core/actors/internal/number"
)

// counter serves count with an argument or a condition.
type counter struct {
	// of is nil if events are counted, and not values.
	of    *argument
	count int
}

func (a *counter) read(e *reading) (bool, error) {
	if a.of == nil {
		return true, nil
	}
	v, err := a.of.value(e)
	return !v.IsNull(), err
}

func (a *counter) add(t *Tally, _ *reading) bool {
	t.Words[a.count]++
	return true
}

func (a *counter) merge(into, from *Tally) { into.Words[a.count] += from.Words[a.count] }

func (a *counter) write(out []byte, w window) []byte {
	return strconv.AppendInt(out, w.Words[a.count], 10)
}

func writeCount(out []byte, w window) []byte { return strconv.AppendInt(out, w.Count, 10) }

// numeric is the start of an accumulator that takes numbers, and counts them.
type numeric struct {
	of    *argument
	count int
	// n is from the event that was read last.
	n number.Number
}

func (a *numeric) read(*reading) (found bool, err error) {
	if a.n, found = a.of.expression.ShortField(); !found {
		a.n, found, err = a.of.number()
	}
	return found, err
}

// total serves sum and avg.
type total struct {
	numeric
	sum cell
}

func (a *total) add(t *Tally, _ *reading) bool {
	const farFromOverflow = 1 << 62
	if sum := t.integer(a.sum, &a.n); sum != nil && max(*sum, a.n.Int) < farFromOverflow && min(*sum, a.n.Int) > -farFromOverflow {
		*sum += a.n.Int
		t.Words[a.count]++
	} else {
		a.take(t, 1, a.n)
	}
	return true
}

func (a *total) merge(into, from *Tally) { a.take(into, from.Words[a.count], from.number(a.sum)) }

func (a *total) take(t *Tally, count int64, sum number.Number) {
	t.Words[a.count] += count
	t.setNumber(a.sum, t.number(a.sum).Plus(sum))
}

func (a *total) writeSum(out []byte, w window) []byte {
	if w.Words[a.count] == 0 {
		return appendNull(out)
	}
	return w.number(a.sum).Append(out)
}

func (a *total) writeMean(out []byte, w window) []byte {
	if w.Words[a.count] == 0 {
		return appendNull(out)
	}
	return w.number(a.sum).Over(number.Number{Int: w.Words[a.count]}).Append(out)
}

// direction says whether the least or the greatest is wanted.
type direction int

const (
	least    direction = -1
	greatest direction = 1
)

// extreme serves min and max.
type extreme struct {
	numeric
	wanted direction
	best   cell
}

func (a *extreme) add(t *Tally, _ *reading) (better bool) {
	best := t.integer(a.best, &a.n)
	if best == nil {
		return a.take(t, 1, a.n)
	}
	if better = t.Words[a.count] == 0 || cmp.Compare(a.n.Int, *best) == int(a.wanted); better {
		*best = a.n.Int
	}
	t.Words[a.count]++
	return better
}

func (a *extreme) merge(into, from *Tally) {
	if count := from.Words[a.count]; count > 0 {
		a.take(into, count, from.number(a.best))
	}
}

func (a *extreme) take(t *Tally, count int64, n number.Number) (better bool) {
	if better = t.Words[a.count] == 0 || n.Compare(t.number(a.best)) == int(a.wanted); better {
		t.setNumber(a.best, n)
	}
	t.Words[a.count] += count
	return better
}

func (a *extreme) write(out []byte, w window) []byte {
	if w.Words[a.count] == 0 {
		return appendNull(out)
	}
	return w.number(a.best).Append(out)
}

// spread serves sd.
type spread struct {
	numeric
	mean, squares int
	origin        cell
}

func (a *spread) add(t *Tally, _ *reading) bool {
	a.take(t, number.MomentsOf(a.n))
	return true
}

func (a *spread) merge(into, from *Tally) { a.take(into, a.moments(from)) }

func (a *spread) moments(t *Tally) number.Moments {
	return number.Moments{Count: t.Words[a.count], Mean: t.float(a.mean), Squares: t.float(a.squares), Origin: t.number(a.origin)}
}

func (a *spread) take(t *Tally, more number.Moments) {
	m := a.moments(t)
	m.Merge(more)
	t.Words[a.count] = m.Count
	t.setFloat(a.mean, m.Mean)
	t.setFloat(a.squares, m.Squares)
	t.setNumber(a.origin, m.Origin)
}

func (a *spread) write(out []byte, w window) []byte {
	return append(out, core.Number(a.moments(w.Tally).Deviation())...)
}

func appendNull(out []byte) []byte { return append(out, "null"...) }
