package step

import (
	"bytes"

	"github.com/polyp-run/polyp/core"
)

// item is one stored event.
type item struct {
	_     struct{} `cbor:",toarray"`
	Stamp int64
	// Arrival and Origin are kept only on port queues.
	Arrival uint64
	Origin  Origin
	Event   core.Event
}

// list is a queue of items numbered head to tail-1. The newest are in memory.
// Older ones are in the backing, and are read only when asked for.
type list struct {
	id         uint16
	head, tail uint64
	// fresh holds the items that end at tail and are not saved.
	fresh []item
	// read holds a stretch of saved items that starts at readFrom.
	read     []item
	readFrom uint64
	// The backing holds the items from savedHead to savedTail-1.
	savedHead, savedTail uint64
}

func (q *list) len() int { return int(q.tail - q.head) }

func (q *list) firstFresh() uint64 { return q.tail - uint64(len(q.fresh)) }

func (q *list) append(it item) {
	// A copy, or one small event would pin the whole buffer that it was read into.
	it.Event = bytes.Clone(it.Event)
	q.fresh = append(q.fresh, it)
	q.tail++
}

func (q *list) unappend(n int) {
	q.fresh = q.fresh[:len(q.fresh)-n]
	q.tail -= uint64(n)
}

func (q *list) drop(n int) {
	q.head += uint64(n)
	if first := q.firstFresh(); q.head > first {
		gone := q.head - first
		clear(q.fresh[:gone])
		q.fresh = q.fresh[gone:]
	}
}

// itemAt returns item i of a slot's list, counted from the head.
func (l *Lane) itemAt(s *slot, q *list, i int) *item {
	n := q.head + uint64(i)
	if first := q.firstFresh(); n >= first {
		return &q.fresh[n-first]
	}
	if n < q.readFrom || n >= q.readFrom+uint64(len(q.read)) {
		q.read, q.readFrom = l.loadItems(s, q, n), n
	}
	if len(q.read) == 0 {
		return &item{} // l.err is set
	}
	return &q.read[n-q.readFrom]
}
