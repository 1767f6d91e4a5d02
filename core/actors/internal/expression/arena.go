package expression

// arena lends memory until the next event. It grows to what an event has needed,
// up to a bound, so the usual event allocates nothing. The zero arena lends none.
type arena[T any] struct {
	room []T
	// wanted counts what has been asked for since the last reset.
	wanted int
}

// take returns an empty slice, whose capacity may hold old things.
func (a *arena[T]) take(count int) []T {
	from := a.wanted
	if a.wanted += count; a.wanted > len(a.room) {
		return make([]T, 0, count)
	}
	return a.room[from:from:a.wanted]
}

func (a *arena[T]) reset(bound int) {
	if a.wanted > len(a.room) && len(a.room) < bound {
		a.room = make([]T, min(2*a.wanted, bound))
	}
	a.wanted = 0
}

// arenas serve the small things that expressions build.
type arenas struct {
	texts  arena[byte]
	values arena[value]
	parts  arena[parts]
}

func (a *arenas) used() bool { return a.texts.wanted|a.values.wanted|a.parts.wanted != 0 }

func (a *arenas) reset() {
	a.texts.reset(4096)
	a.values.reset(256)
	a.parts.reset(64)
}

// room returns an empty slice for the items of a new list.
func (b *budget) room(count int) []value {
	b.allocate(count, valueBytes)
	b.spend(count)
	return b.arenas.values.take(count)
}

// textRoom returns an empty slice for a new text.
func (b *budget) textRoom(size int) []byte {
	b.allocate(size, 1)
	return b.arenas.texts.take(size)
}

func (b *budget) newParts(p parts) *parts {
	b.allocate(1, partsBytes)
	return &append(b.arenas.parts.take(1), p)[0]
}
