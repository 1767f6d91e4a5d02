package step

import (
	"cmp"
	"slices"

	"github.com/tidwall/btree"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/engine/codec"
)

// entries is a slot's one ordered store, which its maps and named timers share.
// What has changed since the last Save lies over what the backing holds.
type entries struct {
	// fresh holds the entries that were put. They win over dropped.
	fresh btree.Map[string, value]
	// dropped maps the start of each range that was deleted from the backing to its
	// end. No two ranges touch.
	dropped btree.Map[string, string]
	// remain says that the backing has entries that are not dropped. While unsure, it
	// may be true though the last of them has gone.
	remain, unsure bool
	// due is the time of the earliest named timer.
	due int64
}

// entriesEnd is above every key, since no name in UTF-8 begins with it.
const entriesEnd = "\xff"

// value is an entry's value: live if a hook has put it and it may stay decoded,
// and otherwise stored.
type value struct {
	live   any
	stored []byte
}

// encode leaves an event as it is. The CBOR of no other value begins with a brace,
// so the events among stored entries can be told without knowing their types.
func (v value) encode() []byte {
	if event, ok := v.live.(*core.Event); ok && isEvent(*event) {
		return *event
	}
	if v.live == nil {
		return v.stored
	}
	return codec.Encode(v.live)
}

func isEvent(stored []byte) bool { return len(stored) > 0 && stored[0] == '{' }

type entry struct {
	key string
	value
}

func (e *entries) empty() bool { return e == nil || e.fresh.Len() == 0 && !e.remain }

// namedDue returns the time of the slot's earliest named timer.
func (s *slot) namedDue() int64 {
	if s.entries == nil {
		return Never
	}
	return s.entries.due
}

// journal holds what undoes the changes to entries of the hook in hand.
type journal struct {
	fresh   []change[value]
	dropped []change[string]
}

// change is what a tree had under a key.
type change[V any] struct {
	key     string
	old     V
	existed bool
}

func set[V any](tree *btree.Map[string, V], log *[]change[V], key string, v V) {
	old, existed := tree.Set(key, v)
	*log = append(*log, change[V]{key, old, existed})
}

func removeRange[V any](tree *btree.Map[string, V], log *[]change[V], from, to string) {
	before := len(*log)
	tree.Ascend(from, func(key string, old V) bool {
		if key < to {
			*log = append(*log, change[V]{key, old, true})
		}
		return key < to
	})
	gone := (*log)[before:]
	if len(gone) == tree.Len() {
		tree.Clear()
		return
	}
	for _, c := range gone {
		tree.Delete(c.key)
	}
}

func undo[V any](tree *btree.Map[string, V], log []change[V]) {
	for _, c := range slices.Backward(log) {
		if c.existed {
			tree.Set(c.key, c.old)
		} else {
			tree.Delete(c.key)
		}
	}
}

// ceiling returns the first entry at or after a key.
func ceiling[V any](tree *btree.Map[string, V], from string) (key string, v V, found bool) {
	tree.Ascend(from, func(k string, at V) bool {
		key, v, found = k, at, true
		return false
	})
	return key, v, found
}

// droppedAt returns the dropped range that holds a key or ends at it.
func (e *entries) droppedAt(key string) (from, to string, found bool) {
	e.dropped.Descend(key, func(start, end string) bool {
		from, to, found = start, end, end >= key
		return false
	})
	return from, to, found
}

// The changes below are followed by keepEntries or undoEntries.

func (l *Lane) putEntry(s *slot, key string, v value) {
	if s.entries == nil {
		s.entries = &entries{due: Never}
	}
	set(&s.entries.fresh, &l.journal.fresh, key, v)
}

func (l *Lane) deleteEntries(s *slot, from, to string) {
	e := s.entries
	if e == nil || from >= to {
		return
	}
	removeRange(&e.fresh, &l.journal.fresh, from, to)
	if e.remain {
		e.drop(&l.journal.dropped, from, to)
	}
}

func (e *entries) drop(log *[]change[string], from, to string) {
	if start, _, touches := e.droppedAt(from); touches {
		from = start
	}
	if _, end, touches := e.droppedAt(to); touches {
		to = end
	}
	removeRange(&e.dropped, log, from, to)
	set(&e.dropped, log, from, to)
}

// widenDropped has a dropped range take in the gap before it, where the backing holds nothing.
// Otherwise each later scan would step over each key that was deleted by itself.
func (l *Lane) widenDropped(e *entries, from, to string) {
	log := &l.journal.dropped
	if len(*log) == 0 { // it follows from no change that could be undone
		log = new([]change[string])
	}
	e.drop(log, from, to)
}

func (l *Lane) keepEntries(s *slot) {
	if len(l.journal.fresh)+len(l.journal.dropped) == 0 {
		return
	}
	if len(l.journal.dropped) > 0 {
		s.entries.unsure = true
	}
	l.journal.reset()
}

func (l *Lane) undoEntries(s *slot) {
	if s.entries != nil {
		undo(&s.entries.fresh, l.journal.fresh)
		undo(&s.entries.dropped, l.journal.dropped)
		l.journal.reset()
	}
}

func (j *journal) reset() {
	clear(j.fresh)
	j.fresh, j.dropped = j.fresh[:0], j.dropped[:0]
}

// checkEntries finds out whether the backing has entries left, once it matters.
func (l *Lane) checkEntries(s *slot) {
	if e := s.entries; e != nil && e.unsure && e.fresh.Len() == 0 {
		e.remain, e.unsure = false, false
		l.scanSaved(s, "", entriesEnd, func(entry) bool {
			e.remain = true
			return false
		})
	}
}

func (l *Lane) getEntry(s *slot, key string) (v value, found bool) {
	e := s.entries
	if e == nil {
		return v, false
	}
	if v, found = e.fresh.Get(key); found || !e.remain {
		return v, found
	}
	if _, end, touches := e.droppedAt(key); touches && key < end {
		return v, false
	}
	stored, err := l.backing.Get(entryKey(s, key))
	l.fail(err)
	return value{stored: stored}, stored != nil
}

// eachEntry reads a page at a time, so that yield may change the entries. Pages
// start small, since most readers want only the first few.
func (l *Lane) eachEntry(s *slot, from, to string, yield func(entry) bool) {
	var room [32]entry
	page := room[:0]
	for size := 2; from < to && !s.entries.empty() && l.err == nil; size = min(4*size, readAhead) {
		start, drops := from, len(l.journal.dropped)
		page, from = l.readPage(s, page[:0], from, to, size)
		for _, e := range page {
			if !yield(e) {
				return
			}
		}
		if len(l.journal.dropped) > drops { // a scan joins the deletions that have nothing between them
			l.scanSaved(s, start, from, func(entry) bool { return true })
		}
	}
}

// readPage returns all the entries from from up to end, which it chooses so that
// there are about size.
func (l *Lane) readPage(s *slot, page []entry, from, to string, size int) (_ []entry, end string) {
	end = to
	s.entries.fresh.Ascend(from, func(key string, v value) bool {
		if key >= to || len(page) == size {
			end = min(key, to)
			return false
		}
		page = append(page, entry{key, v})
		return true
	})
	if !s.entries.remain {
		return page, end
	}
	saved, end := l.readSaved(s, from, end, size)
	page = slices.DeleteFunc(page, func(e entry) bool { return e.key >= end })
	if len(page) == 0 {
		return saved, end
	}
	// Of two entries with one key, the fresh one stays first.
	page = append(page, saved...)
	slices.SortStableFunc(page, func(a, b entry) int { return cmp.Compare(a.key, b.key) })
	return slices.CompactFunc(page, func(a, b entry) bool { return a.key == b.key }), end
}

func (l *Lane) readSaved(s *slot, from, to string, size int) (saved []entry, end string) {
	end, bytes := to, 0
	l.scanSaved(s, from, to, func(e entry) bool {
		if len(saved) == size || bytes >= readAheadBytes {
			end = e.key
			return false
		}
		saved, bytes = append(saved, e), bytes+len(e.stored)
		return true
	})
	return saved, end
}

// scanSaved yields the backing's entries, and reads none that are dropped.
func (l *Lane) scanSaved(s *slot, from, to string, yield func(entry) bool) {
	e, prefix := s.entries, entryKey(s, "")
	if _, end, touches := e.droppedAt(from); touches {
		from = end
	}
	for more := true; more && from < to; {
		gapEnd, next, found := ceiling(&e.dropped, from)
		if !found {
			gapEnd, next = to, to
		}
		empty := true
		l.fail(l.backing.Scan(prefix+from, prefix+min(gapEnd, to), func(key string, stored []byte) bool {
			empty, more = false, yield(entry{key[len(prefix):], value{stored: stored}})
			return more
		}))
		if empty && found && gapEnd <= to && l.err == nil {
			l.widenDropped(e, from, next)
		}
		from = next
	}
}

func (s *slot) saveEntries(changes Changes) {
	s.entries.dropped.Scan(func(from, to string) bool {
		changes.Delete(entryKey(s, from), entryKey(s, to))
		return true
	})
	s.entries.fresh.Scan(func(key string, v value) bool {
		changes.Put(entryKey(s, key), v.encode())
		return true
	})
}
