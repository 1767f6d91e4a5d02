// Package agenda is a priority queue that keeps equals in the order in which
// they were added, so that a simulation repeats exactly.
package agenda

import (
	"cmp"
	"container/heap"
	"math"
)

// Never is the rank of an empty agenda's first item.
const Never = math.MaxInt64

// Agenda gives out its items lowest rank first. The zero Agenda is empty.
type Agenda[T any] struct {
	entries entries[T]
	added   int
}

// Add adds an item.
func (a *Agenda[T]) Add(rank int64, item T) {
	a.added++
	a.entries = append(a.entries, entry[T]{rank, a.added, item})
	heap.Fix(&a.entries, len(a.entries)-1)
}

// First returns the item that is next, or the rank Never.
func (a *Agenda[T]) First() (rank int64, item T) {
	if len(a.entries) == 0 {
		return Never, item
	}
	return a.entries[0].rank, a.entries[0].item
}

// Take removes the item that is next. There must be one.
func (a *Agenda[T]) Take() T {
	item := a.entries[0].item
	heap.Pop(&a.entries)
	return item
}

// Len counts the items.
func (a *Agenda[T]) Len() int { return len(a.entries) }

type entry[T any] struct {
	rank  int64
	order int
	item  T
}

// entries moves no item through an interface, which would allocate.
type entries[T any] []entry[T]

func (e entries[T]) Len() int      { return len(e) }
func (e entries[T]) Swap(i, j int) { e[i], e[j] = e[j], e[i] }
func (e entries[T]) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(e[i].rank, e[j].rank), e[i].order-e[j].order) < 0
}

func (e *entries[T]) Push(any) { panic("agenda: Add appends by itself") }
func (e *entries[T]) Pop() any {
	last := len(*e) - 1
	(*e)[last], *e = entry[T]{}, (*e)[:last]
	return nil
}
