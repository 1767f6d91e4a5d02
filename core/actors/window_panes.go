package actors

import (
	"slices"
	"sort"

	"github.com/polyp-run/polyp/core"
)

// pane sums up the events of a stretch [Start, End) that no window's bound cuts.
// An event goes in one pane however many windows overlap there, and a window is
// put together from its panes when it closes.
type pane struct {
	Start int64 `cbor:"1,keyasint,omitempty"`
	End   int64 `cbor:"2,keyasint,omitempty"`
	Count int64 `cbor:"3,keyasint,omitempty"`

	// Tallies has an entry for each aggregate.
	Tallies []tally `cbor:"4,keyasint,omitempty"`

	// Without aggregates, the events are in the key's buffer, mixed with those of
	// other panes. Each is stamped with the serial of the pane's event before it,
	// so a pane's events are found without reading any others. Newest holds the
	// head of each such chain: there are several once sessions have merged.
	Newest []int64 `cbor:"5,keyasint,omitempty"`
	// Oldest is the least serial in the pane.
	Oldest int64 `cbor:"6,keyasint,omitempty"`
}

// endOfChain is the stamp of a pane's first event.
const endOfChain = -1

// contents fills panes and reads them out: as aggregates, or where there are
// none, as events.
type contents struct{ aggregates *aggregates }

// read checks the event that add is about to take. It changes no state, so its
// error leaves nothing to undo.
func (k contents) read(event core.Event) error {
	if k.aggregates == nil {
		return nil
	}
	return k.aggregates.read(event)
}

func (k contents) add(c core.Context, s *windowState, p *pane, event core.Event) {
	if k.aggregates != nil {
		p.Tallies = k.aggregates.add(p.Tallies, s.Serial)
	} else {
		if len(p.Newest) == 0 {
			p.Newest, p.Oldest = []int64{endOfChain}, s.Serial
		}
		c.Buffer().Append(p.Newest[0], event)
		p.Newest[0] = s.Serial
	}
	p.Count++
	s.Serial++
}

// merge extends a pane over the next one.
func (k contents) merge(p, next *pane) {
	if k.aggregates != nil {
		k.aggregates.merge(p.Tallies, next.Tallies)
	}
	p.End, p.Count = next.End, p.Count+next.Count
	p.Newest, p.Oldest = append(p.Newest, next.Newest...), min(p.Oldest, next.Oldest)
}

func (k contents) result(c core.Context, s *windowState, panes []pane) object {
	if k.aggregates != nil {
		return k.aggregates.result(panes)
	}
	indexes := indexesOf(panes, c.Buffer(), s.Dropped)
	events := make([]core.Event, len(indexes))
	for i, index := range indexes {
		_, events[i] = c.Buffer().At(index)
	}
	return dataObject(events)
}

// indexesOf lists, in order, where the events of some panes are in the buffer.
func indexesOf(panes []pane, buffer core.Buffer, dropped int64) []int {
	oldest, newest, count := panes[0].Oldest, panes[0].Oldest, countEvents(panes)
	for _, p := range panes {
		oldest, newest = min(oldest, p.Oldest), max(newest, slices.Max(p.Newest))
	}
	previous := func(serial int64) int64 {
		stamp, _ := buffer.At(int(serial - dropped))
		return stamp
	}
	// Chains run backwards, and a stored buffer is far quicker to read forwards.
	// So unless the events are few and far between, read the whole stretch first.
	if newest-oldest < 32*int64(count) {
		stamps := make([]int64, newest-oldest+1)
		for i := range stamps {
			stamps[i] = previous(oldest + int64(i))
		}
		previous = func(serial int64) int64 { return stamps[serial-oldest] }
	}
	indexes := make([]int, 0, count)
	for _, p := range panes {
		for _, serial := range p.Newest {
			for ; serial != endOfChain; serial = previous(serial) {
				indexes = append(indexes, int(serial-dropped))
			}
		}
	}
	slices.Sort(indexes)
	return indexes
}

// retire removes the n first panes, and the buffer's events that are older than
// all that remain in use.
func (k contents) retire(c core.Context, s *windowState, n int) {
	clear(s.Panes[:n])
	s.Panes, s.Retired = s.Panes[n:], s.Retired+n
	if len(s.Panes) == 0 {
		c.Buffer().Drop(c.Buffer().Len())
		s.Panes, s.Serial, s.Dropped, s.Retired = nil, 0, 0, 0
		return
	}
	// Finding the oldest event takes a look at every pane, so with many panes it
	// waits until the cost is spread over an eighth of them.
	if k.aggregates != nil || s.Retired < len(s.Panes)/8 {
		return
	}
	oldest := s.Serial
	for i := range s.Panes {
		oldest = min(oldest, s.Panes[i].Oldest)
	}
	c.Buffer().Drop(int(oldest - s.Dropped))
	s.Dropped, s.Retired = oldest, 0
}

func (contents) Holding(c core.Context) int { return countEvents(core.State[windowState](c).Panes) }

func countEvents(panes []pane) int {
	var count int64
	for i := range panes {
		count += panes[i].Count
	}
	return int(count)
}

func dataObject(events []core.Event) object {
	return newObject(listSize(events)).list(`"data"`, events)
}

func emitSpan(c core.Context, result object, start, end int64) {
	c.Emit(result.integer(`"start"`, start).integer(`"end"`, end).keyed(c).event())
}

// panedGrid is a grid whose windows are made of panes.
type panedGrid struct {
	grid
	contents
}

// paneAt finds or makes the pane of a place that is not in a gap.
func (g panedGrid) paneAt(s *windowState, place int64) *pane {
	i := len(s.Panes) - 1
	if i < 0 || place < s.Panes[i].Start || place >= s.Panes[i].End {
		i = sort.Search(len(s.Panes), func(i int) bool { return s.Panes[i].End > place })
	}
	if i == len(s.Panes) || s.Panes[i].Start > place {
		first, last := g.first(place), g.last(place)
		s.Panes = slices.Insert(s.Panes, i, pane{
			Start: max(g.start(last), g.end(first-1)),
			End:   min(g.start(last+1), g.end(first)),
		})
	}
	return &s.Panes[i]
}

// next is the first open window with events in it. There must be a pane.
func (g panedGrid) next(s *windowState) int64 {
	if !s.Begun {
		return g.first(s.Panes[0].Start)
	}
	return g.first(max(s.Panes[0].Start, s.Watermark))
}

// advance raises the watermark, and emits each window with events that it reaches.
func (g panedGrid) advance(c core.Context, s *windowState, watermark int64, emit func(result object, k int64)) {
	for len(s.Panes) > 0 {
		k := g.next(s)
		if g.end(k) > watermark {
			break
		}
		if held := panesBefore(s, g.end(k)); held > 0 {
			emit(g.result(c, s, s.Panes[:held]), k)
		}
		s.raise(g.end(k))
		g.retire(c, s, panesBefore(s, g.start(k+1)))
	}
	s.raise(watermark)
}

func panesBefore(s *windowState, place int64) int {
	return sort.Search(len(s.Panes), func(i int) bool { return s.Panes[i].Start >= place })
}
