package tree

import (
	"errors"
	"slices"
	"sort"
	"strings"
)

type entry struct {
	key   string
	value []byte
}

// EntryOverhead makes many tiny entries weigh what they cost in memory.
const EntryOverhead = 16

func (e entry) weight() int { return len(e.key) + len(e.value) + EntryOverhead }

// span is the keys from From up to but not including To.
type span struct {
	_        struct{} `cbor:",toarray"`
	From, To string
}

// everything is above any key that a lane uses.
var everything = span{To: "\xff"}

func (s span) empty() bool { return s.From >= s.To }

func (s span) within(bounds span) span {
	return span{From: max(s.From, bounds.From), To: min(s.To, bounds.To)}
}

// Run is a sorted set of changes. Its drops hide what older runs hold, never
// its own puts. A run does not change once it is made.
type Run struct {
	puts []entry
	// drops are sorted, and neither overlap nor touch.
	drops []span
}

func (r *Run) empty() bool { return len(r.puts) == 0 && len(r.drops) == 0 }

// Weight is about the run's size before compression.
func (r *Run) Weight() (n int) {
	for _, e := range r.puts {
		n += e.weight()
	}
	for _, d := range r.drops {
		n += len(d.From) + len(d.To) + EntryOverhead
	}
	return n
}

// seek returns the index of the first put at or after key.
func (r *Run) seek(key string) int {
	return sort.Search(len(r.puts), func(i int) bool { return r.puts[i].key >= key })
}

// seekDrop returns the index of the first drop that ends after key.
func (r *Run) seekDrop(key string) int {
	return sort.Search(len(r.drops), func(i int) bool { return r.drops[i].To > key })
}

// dropping returns the drop that holds key.
func (r *Run) dropping(key string) (span, bool) {
	if i := r.seekDrop(key); i < len(r.drops) && r.drops[i].From <= key {
		return r.drops[i], true
	}
	return span{}, false
}

func (r *Run) dropsAll(keys span) bool {
	drop, found := r.dropping(keys.From)
	return found && drop.To >= keys.To
}

// find reports whether the run settles a key, with nil for a dropped one.
func (r *Run) find(key string) (value []byte, settled bool) {
	if i := r.seek(key); i < len(r.puts) && r.puts[i].key == key {
		return present(r.puts[i].value), true
	}
	_, dropped := r.dropping(key)
	return nil, dropped
}

// present keeps an empty value apart from an absent one.
func present(value []byte) []byte {
	if value == nil {
		return []byte{}
	}
	return value
}

func (r *Run) clip(bounds span) *Run {
	part := &Run{puts: r.puts[r.seek(bounds.From):r.seek(bounds.To)]}
	for _, drop := range r.drops[r.seekDrop(bounds.From):] {
		if drop.From >= bounds.To {
			break
		}
		part.drops = append(part.drops, drop.within(bounds))
	}
	return part
}

// merge returns one run with the effect of several, given oldest first.
func merge(runs ...*Run) *Run {
	if len(runs) == 1 {
		return runs[0]
	}
	older, newer := merge(runs[:len(runs)/2]...), merge(runs[len(runs)/2:]...)
	merged := &Run{
		puts:  make([]entry, 0, len(older.puts)+len(newer.puts)),
		drops: union(slices.Concat(older.drops, newer.drops)),
	}
	rest := newer.puts
	for _, old := range older.puts {
		for len(rest) > 0 && rest[0].key < old.key {
			merged.puts, rest = append(merged.puts, rest[0]), rest[1:]
		}
		if _, dropped := newer.dropping(old.key); !dropped && (len(rest) == 0 || rest[0].key != old.key) {
			merged.puts = append(merged.puts, old)
		}
	}
	merged.puts = append(merged.puts, rest...)
	return merged
}

// union sorts spans and joins those that overlap or touch, in place.
func union(spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return strings.Compare(a.From, b.From) })
	joined := spans[:0]
	for _, s := range spans {
		if last := len(joined) - 1; last >= 0 && s.From <= joined[last].To {
			joined[last].To = max(joined[last].To, s.To)
		} else if !s.empty() {
			joined = append(joined, s)
		}
	}
	return joined
}

// storedRun keeps like with like, and each key as its difference from the one
// before, because that is what compresses.
type storedRun struct {
	_        struct{} `cbor:",toarray"`
	Shared   []int
	Suffixes []string
	Values   [][]byte
	Drops    []span
}

// maxShared keeps a few stored bytes from standing for a key of any length.
const maxShared = 255

func (r *Run) stored() storedRun {
	n := len(r.puts)
	s := storedRun{Shared: make([]int, n), Suffixes: make([]string, n), Values: make([][]byte, n), Drops: r.drops}
	previous := ""
	for i, e := range r.puts {
		shared := 0
		for shared < min(len(previous), len(e.key), maxShared) && previous[shared] == e.key[shared] {
			shared++
		}
		s.Shared[i], s.Suffixes[i], s.Values[i], previous = shared, e.key[shared:], e.value, e.key
	}
	return s
}

var errDisorder = errors.New("its keys are not in order")

func (s storedRun) run() (*Run, error) {
	if len(s.Suffixes) != len(s.Shared) || len(s.Values) != len(s.Shared) {
		return nil, errors.New("its columns differ in length")
	}
	r := &Run{puts: make([]entry, len(s.Shared)), drops: s.Drops}
	previous := ""
	for i, shared := range s.Shared {
		if shared < 0 || shared > min(len(previous), maxShared) || i > 0 && s.Suffixes[i] <= previous[shared:] {
			return nil, errDisorder
		}
		previous = previous[:shared] + s.Suffixes[i]
		r.puts[i] = entry{previous, s.Values[i]}
	}
	for i, drop := range r.drops {
		if drop.empty() || i > 0 && drop.From <= r.drops[i-1].To {
			return nil, errDisorder
		}
	}
	return r, nil
}
