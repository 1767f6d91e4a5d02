package step

import (
	"cmp"
	"container/heap"
	"encoding/binary"
	"math"
	"slices"
	"strings"
)

// timerEntry is a slot's place among the timers: the earliest of its own, its
// timeout and its next expiry.
type timerEntry struct {
	due int64
	// index is the place in the heap, or else the complement of its line's number.
	index          int
	before, behind *slot
}

// sooner is the one order of timers, in memory and in a backing: by due time, then by name.
func (s *slot) sooner(other *slot) bool {
	return s.timer.due < other.timer.due || s.timer.due == other.timer.due && s.name < other.name
}

// timers orders the slots in memory, and holds a bound on those that are not.
//
// Most timers are set one of a few fixed times ahead. Each joins the back of a line in
// which none is due later, which costs the same however many keys there are. The rest go in a heap.
type timers struct {
	// The first line is of timers that fall due together, in the order of their names.
	lines [8]line
	heap  timerHeap
	// earliest is the least due time in memory, if that is known.
	earliest int64
	known    bool
	// unwarmed is the rest of a long first line, after the next few that have been warmed.
	unwarmed []heapedTimer
	warmed   int
	// room spares a few timers that fall due together an allocation.
	room [4]heapedTimer
	// No timer that is only in the backing is due before unreadDue, or stored
	// under a key before unreadFrom.
	unreadDue  int64
	unreadFrom string
}

const sortedLine = 0

// line is a list of slots, in the order of their due times.
type line struct{ front, back *slot }

func (t *timers) set(s *slot, due int64) {
	entry := &s.timer
	switch {
	case entry.due == Never:
	case entry.index < 0:
		t.lines[^entry.index].remove(entry)
	default:
		heap.Remove(&t.heap, entry.index)
	}
	t.known, t.earliest = t.known && (entry.due == Never || entry.due > t.earliest), min(t.earliest, due)
	if entry.due = due; due == Never {
		return
	}
	if number := t.lineFor(due); number == sortedLine {
		t.heap.add(s)
	} else {
		t.join(number, s)
	}
}

// lineFor returns the line that ends closest before a time, or sortedLine if all end after it.
func (t *timers) lineFor(due int64) (number int) {
	closest := int64(math.MinInt64)
	for i := sortedLine + 1; i < len(t.lines) && closest != due; i++ {
		if back := t.lines[i].back; back == nil && number == sortedLine {
			number = i
		} else if back != nil && closest <= back.timer.due && back.timer.due <= due {
			number, closest = i, back.timer.due
		}
	}
	return number
}

func (t *timers) join(number int, s *slot) {
	l := &t.lines[number]
	if s.timer.index, s.timer.before, s.timer.behind = ^number, l.back, nil; l.back == nil {
		l.front = s
	} else {
		l.back.timer.behind = s
	}
	l.back = s
}

func (l *line) remove(entry *timerEntry) {
	if entry.before == nil {
		l.front = entry.behind
	} else {
		entry.before.timer.behind = entry.behind
	}
	if entry.behind == nil {
		l.back = entry.before
	} else {
		entry.behind.timer.before = entry.before
	}
	entry.before, entry.behind = nil, nil
}

// first returns the slot whose timer comes first. There must be one.
func (t *timers) first() *slot {
	t.sortDue(t.earliestInMemory())
	if s := t.lines[sortedLine].front; s != nil && (len(t.heap) == 0 || s.sooner(t.heap[0].slot)) {
		return s
	}
	return t.heap[0].slot
}

// sortDue takes the timers of one time out of their lines, to where they are in the order of their names.
// One sort is quicker than a heap, which visits a slot at each swap.
func (t *timers) sortDue(due int64) {
	together := t.room[:0]
	for i := sortedLine + 1; i < len(t.lines); i++ {
		for l := &t.lines[i]; l.front != nil && l.front.timer.due == due; l.remove(&l.front.timer) {
			together = append(together, heapedTimerOf(l.front))
		}
	}
	if t.lines[sortedLine].front != nil {
		for _, timer := range together {
			t.heap.add(timer.slot)
		}
		return
	}
	slices.SortFunc(together, heapedTimer.compare)
	for _, timer := range together {
		t.join(sortedLine, timer.slot)
	}
	if len(together) > WarmAhead {
		t.unwarmed, t.warmed = together, 0
	}
}

func (t *timers) earliestInMemory() int64 {
	if !t.known {
		t.findEarliest()
	}
	return t.earliest
}

func (t *timers) findEarliest() {
	t.earliest, t.known = Never, true
	if len(t.heap) > 0 {
		t.earliest = t.heap[0].due
	}
	for _, l := range t.lines {
		if l.front != nil {
			t.earliest = min(t.earliest, l.front.timer.due)
		}
	}
}

// unreadComesFirst reports whether the backing may have a timer that is due and
// comes before those in memory.
func (t *timers) unreadComesFirst(now int64) bool {
	due := t.earliestInMemory()
	if t.unreadDue > min(now, due) {
		return false
	}
	return t.unreadDue < due || t.unreadFrom < timerKey(due, t.first().name)
}

// timerHeap keeps the start of each slot's name, so that few comparisons visit a slot.
type timerHeap []heapedTimer

type heapedTimer struct {
	due       int64
	high, low uint64
	slot      *slot
}

func heapedTimerOf(s *slot) heapedTimer {
	var start [16]byte
	copy(start[:], s.name)
	return heapedTimer{s.timer.due, binary.BigEndian.Uint64(start[:]), binary.BigEndian.Uint64(start[8:]), s}
}

func (a heapedTimer) compare(b heapedTimer) int {
	switch {
	case a.due != b.due:
		return cmp.Compare(a.due, b.due)
	case a.high != b.high:
		return cmp.Compare(a.high, b.high)
	case a.low != b.low:
		return cmp.Compare(a.low, b.low)
	}
	return strings.Compare(a.slot.name, b.slot.name)
}

func (h *timerHeap) add(s *slot) {
	s.timer.index = len(*h)
	*h = append(*h, heapedTimerOf(s))
	heap.Fix(h, s.timer.index)
}

func (h timerHeap) Len() int           { return len(h) }
func (h timerHeap) Less(i, j int) bool { return h[i].compare(h[j]) < 0 }

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].slot.timer.index, h[j].slot.timer.index = i, j
}

func (h *timerHeap) Push(x any) { h.add(x.(*slot)) }

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	(*h)[last], *h = heapedTimer{}, (*h)[:last]
	return nil
}
