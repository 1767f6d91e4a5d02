package step

import (
	"cmp"
	"encoding/binary"
	"math"
	"strings"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
)

// Unset is the reading of an event-time clock that has none yet. It is before every
// time, and far enough from the least int64 for arithmetic.
const Unset = -1 << 62

// Stamp is an event's place in event time. Stamps are in one order, which does not
// depend on lanes, batches or faults, and a result never comes before its cause.
type Stamp struct {
	_    struct{} `cbor:",toarray"`
	Time int64
	// Rank says what began the chain that led to the event. It is 0 for an untimed one.
	Rank uint16
	// Position is the source event's place in its partition.
	Position uint64
	// Path tells apart the events of one chain, in the order of a depth-first run.
	Path string
}

// The ranks. A timer goes before the events of its time, and so before those that a
// timer further upstream makes.
const (
	sourceRanks = 1024
	untimedRank = 2 * sourceRanks
	endRanks    = 3 * sourceRanks
)

// SourceStamp is that of an event as it enters.
func SourceStamp(source *pipeline.Actor, at int64, position uint64) Stamp {
	return Stamp{Time: at, Rank: uint16(sourceRanks + source.Index), Position: position}
}

// Within returns the stamp of a message's nth event, counted from 0, where all share its position.
func (s Stamp) Within(n int) Stamp { return s.branch(math.MaxUint16, n) }

// TimerStamp is no later than that of any of an actor's timers which are due at a time.
func TimerStamp(actor *pipeline.Actor, due int64) Stamp {
	return Stamp{Time: due, Rank: uint16(pipeline.MaxActors - actor.Index)}
}

// Timed reports whether the event has a time.
func (s *Stamp) Timed() bool { return s.Rank != 0 }

// At returns the stamp of an event that is taken at another time than its own, if it has one.
func (s Stamp) At(now int64) Stamp {
	s.Time, s.Rank = now, cmp.Or(s.Rank, untimedRank)
	return s
}

// Compare orders two stamps.
func (s *Stamp) Compare(other *Stamp) int {
	if s.Time != other.Time {
		return cmp.Compare(s.Time, other.Time)
	}
	return cmp.Or(cmp.Compare(s.Rank, other.Rank), cmp.Compare(s.Position, other.Position), strings.Compare(s.Path, other.Path))
}

// Key spells a stamp so that text order is its order, whatever is appended.
func (s *Stamp) Key() string { return TimeKey(s.Time) + s.tiebreak() + "\x00\x00" }

func (s *Stamp) tiebreak() string {
	key := binary.BigEndian.AppendUint16(make([]byte, 0, 10+len(s.Path)), s.Rank)
	return string(append(binary.BigEndian.AppendUint64(key, s.Position), s.Path...))
}

// Along returns the stamp of the copy that goes along the nth link from a port, counted from 0.
func (s Stamp) Along(from *pipeline.Actor, n int) Stamp { return s.branch(2*depthOf(from), n) }

// Result returns the stamp of the nth result that an actor makes of an event, counted from 0.
func (s Stamp) Result(of *pipeline.Actor, n int) Stamp { return s.branch(2*depthOf(of)+1, n) }

// depthOf is less for an actor further downstream, whose branches a depth-first run takes sooner.
func depthOf(actor *pipeline.Actor) int { return pipeline.MaxActors - actor.Index }

// branch adds nothing for the first of a fork, so most paths stay empty.
func (s Stamp) branch(fork, n int) Stamp {
	if n > 0 && s.Timed() {
		var step [6]byte
		binary.BigEndian.PutUint16(step[:], uint16(fork))
		binary.BigEndian.PutUint32(step[2:], uint32(n))
		s.Path += string(step[:])
	}
	return s
}

// ofKey begins a path with a slot's name, spelt so that no name is the start of another.
func (s Stamp) ofKey(name string) Stamp {
	s.Path = strings.ReplaceAll(name, "\x00", "\x00\xff") + "\x00\x01"
	return s
}

// cause is the event, timer or reply that a lane is working on.
type cause struct {
	_     struct{} `cbor:",toarray"`
	Stamp Stamp
	// Effects counts the results and calls that have come of it.
	Effects int
	// Due is the time of a timer that would only carry on this work.
	Due int64
}

// nextStamp returns the stamp for the next result or call.
func (l *Lane) nextStamp() Stamp {
	l.cause.Effects++
	return l.cause.Stamp.Result(l.actor, l.cause.Effects-1)
}

// beginMessage returns the time at which the actor takes a message, or the reply to its call.
func (l *Lane) beginMessage(m *Message) (now int64) {
	if !l.actor.Timed {
		return l.now
	}
	if !m.Stamp.Timed() && !l.worker.stateful {
		l.cause.Stamp = Stamp{}
		return l.now
	}
	l.cause.Stamp, l.cause.Effects, l.cause.Due = m.Stamp, 0, min(m.Stamp.Time, l.now)
	return m.Stamp.Time
}

func (l *Lane) beginTimer(s *slot, due int64) {
	switch {
	case !l.actor.Timed:
	case s.sequel != nil && s.sequel.Due == due:
		l.cause = *s.sequel
	case l.actor.Depends.Has(core.OnSpanEvents):
		l.cause = cause{Stamp: Stamp{Time: due - 1, Rank: uint16(untimedRank + 1 + l.actor.Index)}.ofKey(s.name), Due: due}
	case l.actor.Depends.Has(core.OnSpans):
		l.cause = cause{Stamp: TimerStamp(l.actor, due-1).ofKey(s.name), Due: due}
	default:
		l.cause = cause{Stamp: TimerStamp(l.actor, due).ofKey(s.name), Due: due}
	}
}

func (l *Lane) beginEnd(s *slot, now int64) {
	if l.actor.Timed {
		l.cause = cause{Stamp: Stamp{Time: now, Rank: uint16(endRanks + l.actor.Index)}.ofKey(s.name), Due: Unset}
	}
}
