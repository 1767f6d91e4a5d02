package step

import (
	"crypto/sha256"
	"strconv"
	"strings"
)

// slot is all that a lane holds for one key, or for one subkey of a key.
type slot struct {
	name        string
	key, subkey string

	state actorState
	// buffer is nil until the actor appends to it.
	buffer *list
	// entries is nil until the actor uses a map or a named timer.
	entries *entries
	queues  []*queue
	// arrivals numbers the messages on the queues, to order them across links.
	arrivals uint64

	wake, timeout int64
	// heard is the time of the last event, if the actor has a forget and that is known. Otherwise it is Never.
	heard           int64
	started, exited bool
	// leaving is set while the key is being forgotten.
	leaving bool
	// claimable says that format version 1 may have stored the slot. See claimV1Slot.
	claimable bool
	// failure is set from a timer's failure until the key is cleared out.
	failure *failure
	// sequel is the work that the next timer carries on, whose results go on from its stamp.
	sequel *cause

	timer timerEntry
	// saved is the record that the backing holds, and savedDue its timer.
	saved    []byte
	savedDue int64
}

func blankSlot(name, key, subkey string) slot {
	return slot{
		name: name, key: key, subkey: subkey,
		wake: Never, timeout: Never, heard: Never, savedDue: Never, timer: timerEntry{due: Never},
	}
}

func (s *slot) empty() bool {
	return s.buffer.len() == 0 && s.wake == Never && s.timeout == Never &&
		!s.started && !s.exited && s.failure == nil && s.entries.empty() && s.queued() == 0 && s.state.empty()
}

// openBuffer returns the buffer, making it if need be.
func (s *slot) openBuffer() *list {
	if s.buffer == nil {
		s.buffer = new(list)
	}
	return s.buffer
}

// nextTimer returns the time of the earliest timer that the actor has set.
func (s *slot) nextTimer() int64 { return min(s.wake, s.namedDue()) }

func (s *slot) queued() (n int) {
	for _, q := range s.queues {
		n += q.len()
	}
	return n
}

// maxPlainName keeps a store's index small however long a key is.
const maxPlainName = 64

func (l *Lane) slotName(key, subkey string) string {
	name := key
	if l.worker.subkeyer != nil {
		name = strconv.Itoa(len(key)) + ":" + key + subkey
	}
	return shortName(name)
}

// keptOfLongName makes a hashed name one byte longer than any plain one, so the two kinds cannot collide.
const keptOfLongName = maxPlainName + 1 - sha256.Size

func shortName(name string) string {
	if len(name) <= maxPlainName {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return name[:keptOfLongName] + string(sum[:])
}

// slotFor returns a key's slot, making it if need be. Follow it with settle.
func (l *Lane) slotFor(key, subkey string) *slot {
	if !l.worker.stateful {
		l.passing.key, l.passing.subkey = key, subkey
		return &l.passing
	}
	if !l.actor.Grouped {
		key = ""
	}
	name := l.slotName(key, subkey)
	s := l.slotNamed(name)
	if s == nil {
		// The slot outlives the event, whose memory the key may share.
		if key = strings.Clone(key); name == key {
			name = key
		}
		s = l.newSlot(name, key, subkey)
		l.slots.add(s)
	}
	for s.failure != nil && l.err == nil { // only a reply can come before the Ticks that do this
		l.clearOut(s)
	}
	for s.leaving && l.err == nil {
		l.forgetKey(s)
	}
	return s
}

func (l *Lane) newSlot(name, key, subkey string) *slot {
	s := l.freed
	if l.freed = nil; s == nil {
		return new(blankSlot(name, key, subkey))
	}
	buffer, queues := s.buffer, s.queues[:0]
	if buffer != nil && s.name == name {
		*buffer = list{fresh: buffer.fresh}
	} else if buffer != nil {
		*buffer = list{}
	}
	*s = blankSlot(name, key, subkey)
	s.buffer, s.queues = buffer, queues
	return s
}

// slotNamed returns a slot from memory or the backing, or nil.
func (l *Lane) slotNamed(name string) *slot {
	if s := l.slots.get(name); s != nil || l.backing == nil {
		return s
	}
	s := l.load(name)
	if s != nil {
		l.slots.add(s)
		l.timers.set(s, s.savedDue)
	}
	return s
}

// settle follows any change to a slot: it sets its timer, and frees it if it is empty.
func (l *Lane) settle(s *slot) {
	if s == &l.passing {
		return
	}
	due := min(s.nextTimer(), s.timeout, l.nextExpiry(s))
	if s.failure != nil {
		due = min(due, s.failure.At)
	}
	if l.checkEntries(s); l.actor.Forget > 0 || s.leaving {
		due = min(due, l.forgetDue(s))
	}
	if s.sequel = nil; l.cause.Stamp.Timed() && due == l.cause.Due {
		s.sequel = new(l.cause)
	}
	if due != s.timer.due {
		l.timers.set(s, due)
	}
	if s.saved == nil && s.empty() {
		l.slots.remove(s)
		l.freed = s
	}
}
