package step

// Absorb takes over the keys of another lane of the same actor, which is spent. Both
// must hold everything in memory, and have no key in common.
func (l *Lane) Absorb(other *Lane) {
	l.slots.absorb(&other.slots)
	for other.Due() != Never {
		s := other.timers.first()
		due := s.timer.due
		other.timers.set(s, Never)
		l.timers.set(s, due)
	}
}
