package stage

import (
	"errors"

	"github.com/polyp-run/polyp/internal/engine/codec"
	"github.com/polyp-run/polyp/internal/engine/step"
)

// waitlist holds the messages that wait for an actor's clock, in the order of their
// stamps. Those that have come since the last Save are in memory, and the rest in the Storage.
type waitlist struct {
	fresh timeline
	// saved counts the stored ones that are not taken, and firstSaved is the time of the first.
	saved      int
	firstSaved int64
	// page holds the first few of them, if they have been read. Those before takenTo are taken.
	page    []savedWaiter
	takenTo string
}

type savedWaiter struct {
	*step.Message
	key string
}

func (w *waitlist) len() int { return w.fresh.count + w.saved }

func (w *waitlist) firstTime() int64 { return min(w.firstSaved, w.fresh.firstTime()) }

func (s *Stage) generationKey() string { return codec.Numbered(waitingPrefix, s.progress.Generation) }

func (s *Stage) waitingKey(n *node) string { return s.generationKey() + n.actor.Name + "\x00" }

func (s *Stage) hold(n *node, m *step.Message) {
	if n.team != nil {
		n.team.deal(m)
		return
	}
	if !m.Stamp.Timed() {
		m.Stamp.Time = step.Unset
	}
	n.time.waiting.fresh.add(m)
	s.weight += len(m.Event) + len(m.Key) + messageOverhead
	s.stirred = s.stirred || m.Stamp.Time < n.time.in
}

// firstWaiting returns a node's next message, and whether that is a stored one. There must be
// one. It is nil after a failure to read.
func (s *Stage) firstWaiting(n *node) (m *step.Message, saved bool) {
	w := &n.time.waiting
	if w.saved == 0 || w.fresh.firstTime() < w.firstSaved {
		return w.fresh.first(), false
	}
	if s.readWaiting(n); len(w.page) == 0 {
		return nil, false
	}
	if w.fresh.firstTime() == w.firstSaved && w.fresh.first().Stamp.Compare(&w.page[0].Stamp) < 0 {
		return w.fresh.first(), false
	}
	return w.page[0].Message, true
}

// takeWaiting is firstWaiting, and removes the message.
func (s *Stage) takeWaiting(n *node) *step.Message {
	w := &n.time.waiting
	m, saved := s.firstWaiting(n)
	if m == nil {
		return nil
	} else if !saved {
		w.fresh.take(&n.message)
		return &n.message
	}
	w.takenTo, w.page, w.firstSaved = w.page[0].key+"\x00", w.page[1:], step.Never
	if w.saved--; w.saved > 0 {
		if s.readWaiting(n); len(w.page) > 0 {
			w.firstSaved = w.page[0].Stamp.Time
		}
	}
	return m
}

const (
	waitingPage      = 256
	waitingPageBytes = 256 << 10
)

var errNoWaiter = errors.New("an event that waits for the clock is missing")

func (s *Stage) readWaiting(n *node) {
	w, prefix, weight := &n.time.waiting, s.waitingKey(n), 0
	if len(w.page) > 0 {
		return
	}
	s.fail(codec.Each(s.Storage, max(prefix, w.takenTo), prefix+"\xff", func(key string, d Delivery) bool {
		if d.Message == nil {
			return false
		}
		d.Message.Stamp.Time, _ = step.SplitTimeKey(key[len(prefix):])
		w.page, weight = append(w.page, savedWaiter{d.Message, key}), weight+len(d.Message.Event)
		return len(w.page) < waitingPage && weight < waitingPageBytes
	}))
	if len(w.page) == 0 {
		s.fail(&codec.DamagedEntry{Key: prefix, Cause: errNoWaiter})
	}
}

func (s *Stage) saveWaiting(n *node) {
	w, prefix := &n.time.waiting, s.waitingKey(n)
	if w.takenTo != "" {
		s.Storage.Delete(prefix, w.takenTo)
	}
	for m := range w.fresh.all {
		// The number keeps messages with equal stamps in the order in which they came.
		s.Storage.Put(codec.Numbered(prefix+m.Stamp.Key(), s.progress.Held), codec.Encode(Delivery{Actor: n.actor.Name, Message: m}))
		s.progress.Held++
	}
	*w = waitlist{saved: w.len(), firstSaved: w.firstTime()}
}

// Restarted returns the progress with which a stage resumes under another pipeline.
// Only the clocks in readings are kept, and [Stage.Requeue] must follow.
func (p Progress) Restarted(readings map[string]Clock) Progress {
	for _, c := range p.Clocks {
		if c.Waiting > 0 {
			p.Generation, p.Stale = p.Generation+1, true
			break
		}
	}
	p.Clocks = make(map[string]Clock, len(readings))
	for name, c := range readings {
		c.Due, c.First, c.Waiting = DueUnknown, step.Never, 0
		p.Clocks[name] = c
	}
	return p
}

// Requeue sends the messages that waited under an earlier pipeline to their actors again.
func (s *Stage) Requeue() error {
	for from := waitingPrefix; s.progress.Stale; {
		var keys []string
		var next []Delivery
		weight := 0
		err := codec.Each(s.Storage, from, s.generationKey(), func(key string, d Delivery) bool {
			if keys, next = append(keys, key), append(next, d); d.Message != nil {
				weight += len(d.Message.Event)
			}
			return len(next) < waitingPage && weight < waitingPageBytes
		})
		if err != nil {
			return err
		}
		for i, d := range next {
			if d.Message == nil {
				return &codec.DamagedEntry{Key: keys[i], Cause: errNoWaiter}
			}
			if err := s.Take(d, func() { s.Storage.Remove(keys[i]) }); err != nil {
				return err
			}
			from = keys[i] + "\x00"
		}
		s.progress.Stale = len(next) > 0
	}
	return nil
}
