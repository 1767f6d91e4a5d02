package stage

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/polyp-run/polyp/internal/engine/step"
)

// periodBits makes a period 64 ms long.
const periodBits = 6

// period is a timeline's messages of a short time. They are packed as bytes, in which the
// collector has nothing to follow.
type period struct {
	number int64
	// records holds each message's header, event, key and path, in the order of their coming.
	records []byte
	routes  []route
	// open says that messages have begun to leave, and their events are parts of records.
	open bool
	// places has those that came before that: in order once it is open, and until then with the least first.
	places []place
	// sortRoom is the memory of places, once it is open.
	sortRoom []place
	// unannounced counts the last places, whose keys nextKeys has yet to give.
	unannounced int
	// latecomers is a heap of those that came since.
	latecomers []place
}

// route is what most messages have in common.
type route struct {
	port, link, file string
	past             *step.Past
}

// place is the start of a message's stamp, and where its record is.
type place struct {
	// instant is the time within the period, and then the rank.
	instant  uint32
	position uint64
	offset   int
}

func (p *period) timeOf(at place) int64 { return p.number<<periodBits + int64(at.instant>>16) }

func (p *period) add(m *step.Message) {
	at := place{uint32(m.Stamp.Time-p.number<<periodBits)<<16 | uint32(m.Stamp.Rank), m.Stamp.Position, len(p.records)}
	records := order.AppendUint64(p.records, uint64(len(m.Event))<<32|uint64(len(m.Key)))
	records = order.AppendUint64(records, uint64(len(m.Stamp.Path))<<32|p.routeOf(m))
	records = order.AppendUint64(records, uint64(m.Origin.Line))
	p.records = append(append(append(records, m.Event...), m.Key...), m.Stamp.Path...)
	if len(p.records)/stretch != at.offset/stretch {
		p.claimAhead()
	}
	if p.open {
		p.latecomers = append(p.latecomers, at)
		p.raise(len(p.latecomers)-1, at)
	} else if p.places = append(p.places, at); at.instant < p.places[0].instant {
		p.places[0], p.places[len(p.places)-1] = at, p.places[0]
	}
}

// stretch is how many bytes of records are brought into the cache together.
const stretch = 1024

// claimAhead writes to the room that the next messages will take. Many periods are filled by
// turns, which the processor cannot foresee, so each message would wait for memory by itself.
func (p *period) claimAhead() {
	clear(p.records[len(p.records):min(len(p.records)+stretch+64, cap(p.records))])
	clear(p.places[len(p.places):min(len(p.places)+16, cap(p.places))])
}

// sorted returns the places in order, in some room if that is about the right size. Once they are dealt out by millisecond,
// those of one source are nearly in order already.
func (p *period) sorted(room []place) []place {
	var ends [1 << periodBits]int
	for _, at := range p.places {
		ends[at.instant>>16]++
	}
	total := 0
	for i, count := range ends {
		ends[i], total = total, total+count
	}
	if cap(room) < total || cap(room) > 4*total {
		room = make([]place, total+total/4)
	}
	sorted := room[:total]
	for _, at := range p.places {
		sorted[ends[at.instant>>16]] = at
		ends[at.instant>>16]++
	}
	start := 0
	for _, end := range ends {
		if run := sorted[start:end]; !rises(run) {
			slices.SortFunc(run, p.compare)
		}
		start = end
	}
	return sorted
}

// rises reports whether places of one millisecond are plainly in order.
func rises(run []place) bool {
	for i := 1; i < len(run); i++ {
		if run[i].instant < run[i-1].instant || run[i].position <= run[i-1].position {
			return false
		}
	}
	return true
}

func (p *period) empty() bool { return len(p.places)+len(p.latecomers) == 0 }

// latecomerIsNext must be called only while the period has a latecomer.
func (p *period) latecomerIsNext() bool {
	return len(p.places) == 0 || p.compare(p.latecomers[0], p.places[0]) < 0
}

// next has the least time of all, and is the first message's if the period is open.
func (p *period) next() place {
	if len(p.latecomers) > 0 && p.latecomerIsNext() {
		return p.latecomers[0]
	}
	return p.places[0]
}

// take removes the next of an open period.
func (p *period) take() (at place) {
	if len(p.latecomers) > 0 && p.latecomerIsNext() {
		at = p.latecomers[0]
		p.pop()
	} else {
		at, p.places = p.places[0], p.places[1:]
	}
	return at
}

// routeOf looks among the last few only, since each message may have a file of its own.
func (p *period) routeOf(m *step.Message) uint64 {
	for i := len(p.routes) - 1; i >= max(len(p.routes)-4, 0); i-- {
		if r := &p.routes[i]; r.link == m.Link && r.file == m.Origin.File && r.port == m.Port && r.past == m.Past {
			return uint64(i)
		}
	}
	p.routes = append(p.routes, route{m.Port, m.Link, m.Origin.File, m.Past})
	return uint64(len(p.routes) - 1)
}

// header begins a record: the sizes of its event, key and path, its route, and its line.
type header [24]byte

var order = binary.LittleEndian

func (h *header) eventSize() int { return int(order.Uint32(h[4:])) }
func (h *header) keySize() int   { return int(order.Uint32(h[0:])) }
func (h *header) pathSize() int  { return int(order.Uint32(h[12:])) }
func (h *header) route() int     { return int(order.Uint32(h[8:])) }
func (h *header) line() int      { return int(order.Uint64(h[16:])) }

func (p *period) record(at place) (h *header, body []byte) {
	record := p.records[at.offset:]
	return (*header)(record), record[len(h):]
}

func (p *period) pathOf(at place) []byte {
	h, body := p.record(at)
	return body[h.eventSize()+h.keySize():][:h.pathSize()]
}

func (p *period) decode(at place, m *step.Message) {
	h, body := p.record(at)
	m.Event, body = body[:h.eventSize():h.eventSize()], body[h.eventSize():]
	m.Key = unsafe.String(unsafe.SliceData(body), h.keySize())
	if m.Stamp.Path = ""; h.pathSize() > 0 {
		m.Stamp.Path = string(p.pathOf(at))
	}
	r := &p.routes[h.route()]
	m.Port, m.Link, m.Past, m.Origin.File, m.Origin.Line = r.port, r.link, r.past, r.file, h.line()
	m.Stamp.Time, m.Stamp.Rank, m.Stamp.Position = p.timeOf(at), uint16(at.instant), at.position
}

func (p *period) compare(a, b place) int {
	switch {
	case a.instant != b.instant:
		return cmp.Compare(a.instant, b.instant)
	case a.position != b.position:
		return cmp.Compare(a.position, b.position)
	}
	return cmp.Or(bytes.Compare(p.pathOf(a), p.pathOf(b)), cmp.Compare(a.offset, b.offset))
}

// raise fills a hole in the heap. It and pop spare the allocations of container/heap.
func (p *period) raise(hole int, at place) {
	for heap := p.latecomers; hole > 0 && p.compare(at, heap[(hole-1)/2]) < 0; {
		heap[hole], hole = heap[(hole-1)/2], (hole-1)/2
	}
	p.latecomers[hole] = at
}

func (p *period) pop() {
	heap, last, hole := p.latecomers, len(p.latecomers)-1, 0
	for child := 1; child < last; child = 2*hole + 1 {
		if child+1 < last && p.compare(heap[child+1], heap[child]) < 0 {
			child++
		}
		heap[hole], hole = heap[child], child
	}
	p.raise(hole, heap[last])
	p.latecomers = heap[:last]
}
