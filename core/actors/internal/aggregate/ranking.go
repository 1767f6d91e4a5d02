package aggregate

import (
	"fmt"
	"math"
	"slices"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/engine/rawjson"
)

// ranking keeps the values of the best few events, best first. It serves minBy, maxBy
// and top, and with no by it ranks by time alone, for first and last.
type ranking struct {
	of, by *argument
	wanted direction
	size   int64
	// ties keeps all that equal the last by their by. Equal ones are then kept as they
	// came, and sorted for a result, so that adding one to very many costs no search.
	ties bool
	// bundlesName names the map of further ties, and pushed says that those may have been outranked. See ties.go.
	bundlesName string
	pushed      bool
	// slot is among a tally's rankings. The words count its entries and hold the score
	// of the last, so that most events are turned away without a look at them.
	slot, count, bar int

	// event is the one that was read last.
	event entry
	score float64
	// These are scratch space.
	packed  []byte
	entries []entry
}

func (a *ranking) read(e *reading) (_ bool, err error) {
	if a.by != nil {
		if a.event.by, err = a.by.value(e); err != nil || a.event.by.IsNull() {
			return false, err
		}
	}
	a.event.time = e.time
	if a.score = a.scoreOf(&a.event); math.IsNaN(a.score) {
		return false, a.unranked(a.event.by)
	}
	// Most events do not rank, so a field is not even looked for until one does.
	if a.event.value = nil; !a.of.plain {
		a.event.value, err = a.of.value(e)
	}
	return true, err
}

// scoreOf is a rough rank: an entry with a lower score is the worse, and equal scores
// decide nothing. It is NaN for a by that cannot be ranked.
func (a *ranking) scoreOf(e *entry) float64 {
	switch {
	case a.by == nil:
		return float64(a.wanted) * float64(e.time)
	case isText(e.by):
		return math.Inf(int(a.wanted))
	}
	if n, ok := e.by.Number(); ok {
		return float64(a.wanted) * n
	}
	return math.NaN()
}

func (a *ranking) unranked(by core.Value) error {
	if kind := rawjson.Kind(by); kind != "a number" {
		return fmt.Errorf("%s is %s, and only numbers and texts can be ranked", a.by.source, kind)
	}
	return fmt.Errorf("%s is too large a number", a.by.source)
}

func (a *ranking) add(t *Tally, e *reading) (changed bool) {
	if t.Words[a.count] >= a.size && a.loses(t, e) {
		return false
	}
	if a.event.value == nil {
		a.event.value, _ = a.of.value(e)
	}
	if a.by == nil && a.event.value.IsNull() {
		return false
	}
	a.event.tiebreak, a.event.serial = e.tie(), e.serial
	if a.size == 1 && !a.ties && (t.Words[a.count] == 0 || a.wins(t, e)) {
		a.packed = a.event.appendTo(a.packed[:0])
		t.Rankings[a.slot], t.Words[a.count] = append(t.Rankings[a.slot][:0], a.packed...), 1
		t.setFloat(a.bar, a.score)
		return true
	}
	return a.insert(t, &a.event)
}

// wins reports whether the event is surely ahead of the last entry.
func (a *ranking) wins(t *Tally, e *reading) bool {
	bar := t.float(a.bar)
	isLast := a.by == nil && a.wanted == greatest
	return a.score > bar || a.score == bar && isLast && e.tiesInOrder
}

// loses reports whether the event is surely behind the last entry.
func (a *ranking) loses(t *Tally, e *reading) bool {
	bar := t.float(a.bar)
	isFirst := a.by == nil && a.wanted == least
	return a.score < bar || a.score == bar && isFirst && e.tiesInOrder
}

func (a *ranking) compareBy(x, y *entry) int { return -int(a.wanted) * compareValues(x.by, y.by) }

// compare is negative if x goes before y in a result.
func (a *ranking) compare(x, y *entry) int {
	if a.by == nil {
		return -int(a.wanted) * compareEvents(x, y)
	}
	if order := a.compareBy(x, y); order != 0 {
		return order
	}
	return compareEvents(x, y)
}

// compareKept is negative if x must be kept before y.
func (a *ranking) compareKept(x, y *entry) int {
	if a.ties {
		return a.compareBy(x, y)
	}
	return a.compare(x, y)
}

func (a *ranking) insert(t *Tally, e *entry) (ranks bool) {
	packed, count := t.Rankings[a.slot], t.Words[a.count]
	var other entry
	at, tied := len(packed), false
	for at > 0 {
		before := other.cutLast(packed[:at])
		if order := a.compareKept(e, &other); order >= 0 {
			tied = order == 0
			break
		}
		at = len(before)
	}
	isLast := at == len(packed)
	if count >= a.size {
		if isLast && (!a.ties || !tied) {
			return false
		}
		if !a.ties {
			packed, count = other.cutLast(packed), count-1
		}
	}
	a.packed = e.appendTo(a.packed[:0])
	packed, count = slices.Insert(packed, at, a.packed...), count+1
	if count > a.size && !isLast {
		packed, count = a.dropLastTies(packed, count)
		a.pushed = true
	}
	a.store(t, packed, count)
	return true
}

func (a *ranking) store(t *Tally, packed []byte, count int64) {
	var last entry
	last.cutLast(packed)
	t.Rankings[a.slot], t.Words[a.count] = packed, count
	t.setFloat(a.bar, a.scoreOf(&last))
}

// dropLastTies removes the entries that equal the last, if there are enough without them.
func (a *ranking) dropLastTies(packed []byte, count int64) ([]byte, int64) {
	var last, other entry
	last.cutLast(packed)
	for rest, left := packed, count; left >= a.size; left-- {
		before := other.cutLast(rest)
		if a.compareBy(&other, &last) != 0 {
			return rest, left
		}
		rest = before
	}
	return packed, count
}

func (a *ranking) merge(into, from *Tally) {
	switch more := from.Rankings[a.slot]; {
	case len(more) == 0:
	case into.Words[a.count] == 0:
		a.store(into, append(into.Rankings[a.slot], more...), from.Words[a.count])
	case from.Words[a.count] == 1:
		var only entry
		only.cutLast(more)
		a.insert(into, &only)
	default:
		a.entries = unpack(unpack(a.entries[:0], into.Rankings[a.slot]), more)
		slices.SortStableFunc(a.entries, func(x, y entry) int { return a.compareKept(&x, &y) })
		count := min(int(a.size), len(a.entries))
		for a.ties && count < len(a.entries) && a.compareBy(&a.entries[count], &a.entries[count-1]) == 0 {
			count++
		}
		a.packed = a.packed[:0]
		for i := range count {
			a.packed = a.entries[i].appendTo(a.packed)
		}
		a.store(into, append(into.Rankings[a.slot][:0], a.packed...), int64(count))
	}
}

func (a *ranking) writeBest(out []byte, w window) []byte {
	if w.Words[a.count] == 0 {
		return appendNull(out)
	}
	var best entry
	best.cutLast(w.Rankings[a.slot])
	return append(out, best.value...)
}

func (a *ranking) writeAll(out []byte, w window) []byte {
	if a.entries = unpack(a.entries[:0], w.Rankings[a.slot]); a.ties {
		a.entries = a.withTies(a.entries, w)
	}
	out = append(out, '[')
	for i := range a.entries {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, a.entries[i].value...)
	}
	return append(out, ']')
}
