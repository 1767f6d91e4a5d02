package step

import (
	"hash/maphash"
	"math/bits"
)

// table finds slots by name. With many keys, time goes on waiting for memory, and
// a Go map reads each name to grow and gives the collector two pointers a key.
// This holds hashes instead, probes linearly, and shrinks as keys go. The zero
// table is empty.
type table struct {
	// cells has a length that is 0 or a power of two, and is at most half full.
	cells []cell
	count int
}

type cell struct {
	hash uint64
	slot *slot
}

const leastCells = 8

// The seed keeps users' keys from being chosen to collide. No result depends on it.
var seed = maphash.MakeSeed()

// find returns the cell that has a name, or the free one where it would go.
func (t *table) find(hash uint64, name string) uint64 {
	mask := uint64(len(t.cells) - 1)
	for i := hash & mask; ; i = (i + 1) & mask {
		if c := &t.cells[i]; c.slot == nil || c.hash == hash && c.slot.name == name {
			return i
		}
	}
}

func (t *table) get(name string) *slot {
	if t.count == 0 {
		return nil
	}
	return t.cells[t.find(HashOf(name), name)].slot
}

// add takes a slot whose name the table lacks.
func (t *table) add(s *slot) {
	if t.count++; 2*t.count > len(t.cells) {
		t.resize(max(leastCells, 2*len(t.cells)))
	}
	t.place(cell{HashOf(s.name), s})
}

func (t *table) place(c cell) {
	mask := uint64(len(t.cells) - 1)
	i := c.hash & mask
	for t.cells[i].slot != nil {
		i = (i + 1) & mask
	}
	t.cells[i] = c
}

func (t *table) resize(size int) {
	old := t.cells
	t.cells = make([]cell, size)
	clear(t.cells) // a new page that is read before it is written faults twice
	for _, c := range old {
		if c.slot != nil {
			t.place(c)
		}
	}
}

// absorb takes all slots of a table that has none of its names, and visits none of them.
func (t *table) absorb(other *table) {
	if t.count == 0 {
		*t = *other
		return
	}
	if t.count += other.count; 2*t.count > len(t.cells) {
		t.resize(1 << bits.Len(uint(2*t.count-1)))
	}
	for _, c := range other.cells {
		if c.slot != nil {
			t.place(c)
		}
	}
}

// remove takes a slot out, if the table has it.
func (t *table) remove(s *slot) {
	if t.count == 0 {
		return
	}
	mask, hole := uint64(len(t.cells)-1), t.find(HashOf(s.name), s.name)
	if t.cells[hole].slot != s {
		return
	}
	// A later cell moves back if a search for it would stop at the hole.
	for i := (hole + 1) & mask; t.cells[i].slot != nil; i = (i + 1) & mask {
		if (i-t.cells[i].hash)&mask >= (i-hole)&mask {
			t.cells[hole], hole = t.cells[i], i
		}
	}
	t.cells[hole] = cell{}
	if t.count--; len(t.cells) > 1024 && t.count < len(t.cells)/32 {
		t.resize(len(t.cells) / 4)
	}
}

// all yields the slots in an order that differs from run to run.
func (t *table) all(yield func(*slot) bool) {
	for _, c := range t.cells {
		if c.slot != nil && !yield(c.slot) {
			return
		}
	}
}
