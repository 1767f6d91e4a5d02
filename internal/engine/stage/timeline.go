package stage

import (
	"cmp"
	"container/heap"
	"slices"

	"github.com/polyp-run/polyp/internal/engine/step"
)

// timeline holds messages in memory, in the order of their stamps. Of equal stamps, the
// one that came first stays first.
//
// One heap of all of them would miss the processor's cache at each comparison. So they
// are gathered by short periods, and only the first period is ever read.
type timeline struct {
	byNumber map[int64]*period
	periods  periods
	count    int
	// earliest is the time of the first message, if there is one.
	earliest int64
	// head is the next message, while decoded.
	head    step.Message
	decoded bool
	// recent has some of the periods by the low bits of their numbers, which spares most messages a search.
	recent [128]*period
	// These are memory that the next periods take.
	spares   []period
	sortRoom []place
}

// maxSpares allows for a watermark that passes many periods at once.
const maxSpares = 32

// add copies a message and its event.
func (t *timeline) add(m *step.Message) {
	number := m.Stamp.Time >> periodBits
	recent := t.recentFor(number)
	if *recent == nil || (*recent).number != number {
		*recent = t.periodFor(number)
	}
	if (*recent).add(m); t.count == 0 || m.Stamp.Time < t.earliest {
		t.earliest = m.Stamp.Time
	}
	t.count, t.decoded = t.count+1, false
}

func (t *timeline) recentFor(number int64) **period {
	return &t.recent[uint64(number)%uint64(len(t.recent))]
}

// periodFor begins the period if need be.
func (t *timeline) periodFor(number int64) *period {
	if p := t.byNumber[number]; p != nil {
		return p
	}
	p := new(period)
	if last := len(t.spares) - 1; last >= 0 {
		*p, t.spares[last], t.spares = t.spares[last], period{}, t.spares[:last]
	}
	if t.byNumber == nil {
		t.byNumber = map[int64]*period{}
	}
	t.byNumber[number], p.number = p, number
	heap.Push(&t.periods, p)
	return p
}

func (t *timeline) firstTime() int64 {
	if t.count == 0 {
		return step.Never
	}
	return t.earliest
}

// first returns the next message, which stands until the next call. There must be one.
func (t *timeline) first() *step.Message {
	if p := t.openFirst(); !t.decoded {
		p.decode(p.next(), &t.head)
		t.decoded = true
	}
	return &t.head
}

func (t *timeline) openFirst() *period {
	p := t.periods[0]
	if !p.open {
		t.open(p)
	}
	return p
}

func (t *timeline) open(p *period) {
	// One copy from end to end brings the period into the cache, and frees its memory for
	// the next. That of a burst is let go, or it would be handed on for ever.
	if len(p.records) >= cap(p.records)/4 && len(t.spares) < maxSpares {
		t.spares = append(t.spares, period{records: p.records[:0], places: p.places[:0]})
	}
	p.records, p.open = slices.Clone(p.records), true
	p.places, p.unannounced = p.sorted(t.sortRoom), len(p.places)
	p.sortRoom, t.sortRoom = p.places, nil
}

// nextKeys appends the hashes of the next few messages' keys, unless it has given the first of them already.
func (t *timeline) nextKeys(keys []uint64) []uint64 {
	p := t.openFirst()
	if len(p.places) > p.unannounced {
		return keys
	}
	for _, at := range p.places[:min(step.WarmAhead, len(p.places))] {
		h, body := p.record(at)
		keys = append(keys, step.Hash(body[h.eventSize():][:h.keySize()]))
	}
	p.unannounced = len(p.places) - len(keys)
	return keys
}

// take moves the next message into m. There must be one.
func (t *timeline) take(m *step.Message) {
	p := t.openFirst()
	if at := p.take(); t.decoded {
		*m = t.head
	} else {
		p.decode(at, m)
	}
	if t.count, t.decoded = t.count-1, false; p.empty() {
		delete(t.byNumber, p.number)
		*t.recentFor(p.number), t.sortRoom = nil, p.sortRoom
		if heap.Pop(&t.periods); t.count == 0 {
			return
		}
		p = t.periods[0]
	}
	t.earliest = p.timeOf(p.next())
}

// all yields the messages. Those of equal stamps come in their order, and the rest in any.
func (t *timeline) all(yield func(*step.Message) bool) {
	var m step.Message
	for _, p := range t.periods {
		places := slices.Concat(p.places, p.latecomers)
		slices.SortFunc(places, func(a, b place) int { return cmp.Compare(a.offset, b.offset) })
		for _, at := range places {
			if p.decode(at, &m); !yield(&m) {
				return
			}
		}
	}
}

type periods []*period

func (h periods) Len() int           { return len(h) }
func (h periods) Less(i, j int) bool { return h[i].number < h[j].number }
func (h periods) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *periods) Push(x any)        { *h = append(*h, x.(*period)) }

func (h *periods) Pop() any {
	last := len(*h) - 1
	(*h)[last], *h = nil, (*h)[:last]
	return nil
}
