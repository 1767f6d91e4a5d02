package aggregate

import (
	"fmt"
	"slices"

	"github.com/polyp-run/polyp/core"
)

// mapIDs numbers the maps of a set and of all that it follows. A map so keeps its name
// through an edit of the columns, and its entries need not be copied.
type mapIDs struct{ memberSets, lists, ties []string }

func serialOf(ids *[]string, id string) int {
	if !slices.Contains(*ids, id) {
		*ids = append(*ids, id)
	}
	return slices.Index(*ids, id)
}

// Successor returns an empty set, for the columns that a deployment has put in place of these.
func (s *Set) Successor() *Set {
	ids := mapIDs{slices.Clone(s.mapIDs.memberSets), slices.Clone(s.mapIDs.lists), slices.Clone(s.mapIDs.ties)}
	return &Set{PanePerEvent: s.PanePerEvent, mapIDs: ids}
}

// Gaps lists the accumulators that have missed some of a key's events.
type Gaps []gap

// gap says that one of a set's parts knows only the panes from a place on.
type gap struct {
	_    struct{} `cbor:",toarray"`
	Part int
	From int64
}

// End returns the place from which nothing is missing. There must be a gap.
func (g Gaps) End() int64 {
	end := g[0].From
	for _, other := range g {
		end = max(end, other.From)
	}
	return end
}

// AppendWithGaps is [Set.AppendResult], with null for a column that may have missed an event of the window.
func (s *Set) AppendWithGaps(out []byte, c core.Context, t *Tally, start, end int64, gaps Gaps) []byte {
	columns := slices.Clone(s.columns)
	for i, col := range columns {
		if slices.ContainsFunc(gaps, func(g gap) bool { return s.parts[g.Part] == col.part && start < g.From }) {
			columns[i].write = func(out []byte, _ window) []byte { return appendNull(out) }
		}
	}
	return appendColumns(out, columns, window{t, c, start, end})
}

// Carrier takes a key's state from one set's places to those of a successor. What the two
// work out alike is kept, whatever its columns are called and wherever they stand.
type Carrier struct {
	from, to *Set
	// sources has, for each part of to, its index among those of from, or -1.
	sources []int
	members []carriedMembers
}

// carriedMembers is a memberSet of the successor. From is nil if that is new.
type carriedMembers struct {
	from, to *memberSet
	// columns has the new index of each of from's columns that is kept.
	columns map[int]int
}

// CarrierFrom returns the carrier from a set that this one follows, directly or not.
func (s *Set) CarrierFrom(old *Set) *Carrier {
	k := &Carrier{from: old, to: s}
	for _, p := range s.parts {
		k.sources = append(k.sources, slices.IndexFunc(old.parts, p.carriesOn))
	}
	for _, m := range s.memberSets {
		carried := carriedMembers{to: m, columns: map[int]int{}}
		for i, p := range s.parts {
			if now, is := p.accumulator.(*distinct); is && now.members == m && k.sources[i] >= 0 {
				was := old.parts[k.sources[i]].accumulator.(*distinct)
				carried.from, carried.columns[was.index] = was.members, now.index
			}
		}
		k.members = append(k.members, carried)
	}
	return k
}

func (p *part) carriesOn(old *part) bool {
	if now, is := p.accumulator.(*distinct); is && p.id == old.id {
		return now.members.name == old.accumulator.(*distinct).members.name
	}
	return p.id == old.id
}

// Gaps returns those of a key whose panes end at a place.
func (k *Carrier) Gaps(old Gaps, end int64) (gaps Gaps) {
	for part, source := range k.sources {
		if source < 0 {
			gaps = append(gaps, gap{Part: part, From: end})
		} else if i := slices.IndexFunc(old, func(g gap) bool { return g.Part == source }); i >= 0 {
			gaps = append(gaps, gap{Part: part, From: old[i].From})
		}
	}
	return gaps
}

// Begin removes from a key's maps what the successor has no use for, and what it can work out again.
func (k *Carrier) Begin(c core.Context) {
	for _, old := range k.from.memberSets {
		if old.dropSweep(c); !slices.ContainsFunc(k.members, func(m carriedMembers) bool { return m.from == old }) {
			old.buckets(c).DeleteRange("", "")
		}
	}
	for _, old := range k.from.lists {
		if !slices.ContainsFunc(k.to.lists, func(l *list) bool { return l.name == old.name }) {
			old.values(c).DeleteRange("", "")
		}
	}
	for _, old := range k.from.tied {
		if !slices.ContainsFunc(k.to.tied, func(r *ranking) bool { return r.bundlesName == old.bundlesName }) {
			old.bundles(c).DeleteRange("", "")
		}
	}
}

// Pane returns the tally of a pane that starts at a place. The old one is spent.
func (k *Carrier) Pane(c core.Context, old *Tally, start int64) (t Tally) {
	k.to.layout.prepare(&t)
	t.Count = old.Count
	for i, source := range k.sources {
		if source >= 0 {
			carry(&t, old, k.to.parts[i].accumulator, k.from.parts[source].accumulator)
		}
	}
	for _, m := range k.members {
		m.carry(c, &t, old, start)
	}
	return t
}

// carry copies an accumulator's share of a tally.
func carry(t, old *Tally, to, from accumulator) {
	word := func(to, from int) { t.Words[to] = old.Words[from] }
	switch now := to.(type) {
	case *list:
	case *counter:
		word(now.count, from.(*counter).count)
	case *total:
		was := from.(*total)
		now.take(t, old.Words[was.count], old.number(was.sum))
	case *extreme:
		was := from.(*extreme)
		now.take(t, old.Words[was.count], old.number(was.best))
	case *spread:
		now.take(t, from.(*spread).moments(old))
	case *percentiles:
		was := from.(*percentiles)
		word(now.count, was.count)
		t.Rare.Distributions[now.slot] = old.Rare.Distributions[was.slot]
	case *approximate:
		t.Rare.Cardinalities[now.slot] = old.Rare.Cardinalities[from.(*approximate).slot]
	case *ranking:
		was := from.(*ranking)
		word(now.count, was.count)
		word(now.bar, was.bar)
		t.Rankings[now.slot] = old.Rankings[was.slot]
	case *distinct:
		was := from.(*distinct)
		word(now.members.counts[now.index], was.members.counts[was.index])
	default:
		panic(fmt.Sprintf("a %T cannot be carried", to))
	}
}

// inPlace reports whether the stored members mean to the successor what they meant.
func (m carriedMembers) inPlace() bool {
	for was, now := range m.columns {
		if was != now {
			return false
		}
	}
	return len(m.columns) == len(m.from.counts) && m.from.columnBytes() == m.to.columnBytes()
}

func (m carriedMembers) carry(c core.Context, t, old *Tally, start int64) {
	if m.from == nil {
		t.Words[m.to.home] = start
		return
	}
	home := old.Words[m.from.home]
	if t.Words[m.to.home] = home; m.inPlace() {
		t.Words[m.to.size] = old.Words[m.from.size]
		return
	}
	members := slices.Collect(m.from.between(c, home, home+1))
	m.from.buckets(c).DeleteRange(core.NumberKey(home), core.NumberKey(home+1))
	for _, moved := range members {
		var columns columnSet
		for was := range moved.columns.all() {
			if now, kept := m.columns[was]; kept {
				columns |= 1 << now
			}
		}
		m.to.insert(c, t, moved.identity, columns)
	}
}
