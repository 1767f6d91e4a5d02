package aggregate

import (
	"iter"
	"math/bits"
	"strconv"

	"github.com/polyp-run/polyp/core"
)

// distinct serves countDistinct. It is one of the columns of a memberSet.
type distinct struct {
	members *memberSet
	index   int
}

func (a *distinct) read(e *reading) (bool, error) {
	m := a.members
	if m.columns == 0 {
		v, err := m.of.value(e)
		if err != nil || v.IsNull() {
			return false, err
		}
		m.identity = appendIdentity(m.identity[:0], v)
	}
	m.columns |= 1 << a.index
	return true, nil
}

func (a *distinct) add(t *Tally, _ *reading) (changed bool) {
	if changed = a.members.fresh&(1<<a.index) != 0; changed {
		t.Words[a.members.counts[a.index]]++
	}
	return changed
}

// merge counts a member of both twice. A total is therefore counted by the sweep,
// and a pane is put right by move.
func (a *distinct) merge(into, from *Tally) {
	count := a.members.counts[a.index]
	into.Words[count] += from.Words[count]
}

func (a *distinct) write(out []byte, w window) []byte {
	count := w.Words[a.members.counts[a.index]]
	if w.Words[a.members.home] == homeless {
		count = a.members.sweepTo(w.c, w.start, w.end).Counts[a.index]
	}
	return strconv.AppendInt(out, count, 10)
}

// columnSet has a bit for each column of a memberSet.
type columnSet uint64

const maxSharing = 64

func (s columnSet) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for s != 0 && yield(bits.TrailingZeros64(uint64(s))) {
			s &= s - 1
		}
	}
}

// memberSet holds the values of one argument that each pane has seen, and for each
// value the columns that have counted it. A pane's members are under its home, which
// is the place of its first event, and stays when a session grows.
type memberSet struct {
	of *argument
	// These name its maps.
	name, sweepName, latestName, creditsName string
	// These are words: the home, the bytes that the members take, and each column's count.
	home, size int
	counts     []int
	// place is the set's index in a tally's lists of open buckets.
	place int

	// Of the event that was read last: its identity, the columns that take
	// it, and those of them to which it is new.
	identity       []byte
	columns, fresh columnSet
}

// homeless is the home of a total of panes, which has no members of its own.
const homeless = -1 << 63

func newMemberSet(of *argument, l *layout, serial int) *memberSet {
	id := strconv.Itoa(serial)
	return &memberSet{of: of, home: l.word(), size: l.word(), place: next(&l.memberSets), name: "d" + id, sweepName: "w" + id, latestName: "r" + id, creditsName: "c" + id}
}

func (m *memberSet) markTotal(total *Tally) { total.Words[m.home] = homeless }

// find works out the columns to which the event's value would be new in a pane.
func (m *memberSet) find(c core.Context, pane *Tally) {
	if m.fresh = m.columns; m.columns != 0 {
		m.fresh &^= m.columnsOf(m.open(c, pane, bucketOf(m.identity, m.bucketCount(pane))).members(), m.identity).get()
	}
}

// join makes the event's value a member of a pane.
func (m *memberSet) join(c core.Context, pane *Tally, place int64) {
	if pane.Count == 0 {
		pane.Words[m.home] = place
	}
	if m.fresh = 0; m.columns != 0 {
		m.fresh = m.insert(c, pane, m.identity, m.columns)
	}
}

// move gives a pane the members of another, whose counts it has been given.
func (m *memberSet) move(c core.Context, pane, other *Tally) {
	home := other.Words[m.home]
	for moved := range m.between(c, home, home+1) {
		for i := range (moved.columns &^ m.insert(c, pane, moved.identity, moved.columns)).all() {
			pane.Words[m.counts[i]]--
		}
	}
	m.buckets(c).DeleteRange(core.NumberKey(home), core.NumberKey(home+1))
	m.dropSweep(c)
}

func (m *memberSet) discard(c core.Context, place int64) {
	m.sweepPast(c, place)
	m.buckets(c).DeleteRange("", core.NumberKey(place))
}
