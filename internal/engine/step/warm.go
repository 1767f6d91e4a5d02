package step

import "hash/maphash"

// With many keys, most of an event's time goes on waiting for memory, one pointer after
// another. A tight loop over the keys that come next lets the processor wait for them
// all at once. It only reads, so it changes no result.

// WarmAhead is how many keys are warmed together.
const WarmAhead = 32

// Cold reports whether the keys are too many to stay in the processor's cache.
func (l *Lane) Cold() bool { return l.slots.count > 2048 }

// Hash is what [Lane.Warm] needs of a key.
func Hash(key []byte) uint64 { return maphash.Bytes(seed, key) }

// HashOf is Hash for a string.
func HashOf(key string) uint64 { return maphash.String(seed, key) }

// Warm takes keys whose events are about to come.
func (l *Lane) Warm(hashes []uint64) {
	if !l.Cold() {
		return
	}
	cells, mask := l.slots.cells, uint64(len(l.slots.cells)-1)
	for _, hash := range hashes {
		l.warmth += int(cells[hash&mask].hash)
	}
	slots := make([]*slot, 0, WarmAhead)
	for _, hash := range hashes {
		for i := hash & mask; cells[i].slot != nil; i = (i + 1) & mask {
			if cells[i].hash == hash {
				slots = append(slots, cells[i].slot)
				break
			}
		}
	}
	l.warm(slots)
}

// warmTimers warms the next few of the timers that fall due together.
func (l *Lane) warmTimers() {
	t := &l.timers
	if t.warmed--; t.warmed > 0 {
		return
	}
	slots := make([]*slot, 0, WarmAhead)
	for _, timer := range t.unwarmed[:min(WarmAhead, len(t.unwarmed))] {
		slots = append(slots, timer.slot)
	}
	if t.warmed, t.unwarmed = len(slots), t.unwarmed[len(slots):]; len(t.unwarmed) == 0 {
		t.unwarmed = nil
	}
	l.warm(slots)
}

func (l *Lane) warm(slots []*slot) {
	sum := 0
	for _, s := range slots {
		sum += len(s.name) + len(s.state.stored) + int(s.wake) + int(s.savedDue)
	}
	for _, s := range slots {
		if s.name != "" {
			sum += int(s.name[0])
		}
		sum += int(s.namedDue())
		if state, quick := s.state.live.(quickState); quick {
			sum += state.Warm()
		}
	}
	l.warmth += sum
}
