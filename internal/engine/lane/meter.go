package lane

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
)

// Each commit adds to a meter in the lane's head, so measuring takes no call of its own.
// The sums fade, and so tell of about the last half minute whenever they are read.
const fadeOver = 30 * time.Second

const (
	// hotKeys is how many a meter keeps, and hotKeyBytes how much of each. They take room from the head's inline changes.
	hotKeys, hotKeyBytes = 3, 40
	// writeUnit is the size by which DynamoDB counts writes, and partitionWrites how many a lane gets in a second.
	writeUnit, partitionWrites = 1 << 10, 1000
)

// Load is how hard a lane has worked lately.
type Load struct {
	// Events and Writes, in DynamoDB's units, are for a second. Busy is the share of the time that it worked.
	Events, Writes, Busy float64
	// Lag is how long its latest events had waited, if it is behind.
	Lag time.Duration
	// Hot lists its busiest keys, busiest first.
	Hot []HotKey
}

// HotKey is a key with its share of a lane's work, which is never overstated. A long key is
// shortened. The work of an actor that keeps state and has no group counts for the key "".
type HotKey struct {
	Key   string
	Share float64
}

// meter holds a lane's fading sums, as they were At a time. It starts anew with each epoch.
type meter struct {
	_  struct{} `cbor:",toarray"`
	At int64
	// Span is the seconds that the sums cover, and Busy those in which the lane worked.
	Span, Busy     float32
	Events, Writes float32
	// Keyed counts the messages that had a key, of which Hot has those of the busiest.
	Keyed float32
	Hot   []keyCount
}

type keyCount struct {
	_     struct{} `cbor:",toarray"`
	Key   string
	Count float32
}

// at returns the meter as it reads at a time.
func (m meter) at(now int64) meter {
	if m.At == 0 || now <= m.At {
		m.At = now
		return m
	}
	kept := float32(math.Exp(-float64(now-m.At) / float64(fadeOver.Milliseconds())))
	m.At, m.Span = now, m.Span*kept+float32(fadeOver.Seconds())*(1-kept)
	m.Busy, m.Events, m.Writes, m.Keyed, m.Hot = m.Busy*kept, m.Events*kept, m.Writes*kept, m.Keyed*kept, slices.Clone(m.Hot)
	for i := range m.Hot {
		m.Hot[i].Count *= kept
	}
	return m
}

// count adds one commit's messages, by key.
func (m *meter) count(keys map[string]int) {
	var busiest []keyCount
	offer := func(k keyCount) {
		place, _ := slices.BinarySearchFunc(busiest, k, func(a, b keyCount) int {
			return cmp.Or(cmp.Compare(b.Count, a.Count), strings.Compare(a.Key, b.Key))
		})
		if place < hotKeys {
			busiest = slices.Insert(busiest, place, k)
			busiest = busiest[:min(len(busiest), hotKeys)]
		}
	}
	total := 0
	for key, n := range keys {
		total, key = total+n, shortKey(key)
		if i := slices.IndexFunc(m.Hot, func(k keyCount) bool { return k.Key == key }); i >= 0 {
			m.Hot[i].Count += float32(n)
		} else {
			offer(keyCount{Key: strings.Clone(key), Count: float32(n)})
		}
	}
	for _, k := range m.Hot {
		offer(k)
	}
	m.Keyed, m.Hot = m.Keyed+float32(total), busiest
}

// shortKey ends a long key in its hash, so that keys with one prefix are not taken for one hot key.
func shortKey(key string) string {
	const hashBytes = len("…") + 8
	if len(key) <= hotKeyBytes {
		return key
	}
	return fmt.Sprintf("%s…%08x", strings.ToValidUTF8(key[:hotKeyBytes-hashBytes], ""), uint32(xxhash.Sum64String(key)))
}

// load reads the head's meter at a time.
func (h *head) load(now int64) Load {
	// A lane's first commit is no rate yet, and a key that has faded to nothing is not hot.
	const shortestSpan, faded = 5, 0.01
	m := h.Meter.at(now)
	span := float64(max(m.Span, shortestSpan))
	load := Load{Events: float64(m.Events) / span, Writes: float64(m.Writes) / span, Busy: min(float64(m.Busy)/span, 1)}
	for _, k := range m.Hot {
		if k.Count > faded {
			load.Hot = append(load.Hot, HotKey{Key: k.Key, Share: min(float64(k.Count/m.Keyed), 1)})
		}
	}
	if h.Behind != nil && now-h.Behind.Last < fadeOver.Milliseconds() {
		load.Lag = time.Duration(h.Behind.Lag) * time.Millisecond
	}
	return load
}

// hottest is the share of the busiest key, or 0.
func (l Load) hottest() float64 {
	if len(l.Hot) == 0 {
		return 0
	}
	return l.Hot[0].Share
}

// measureTime adds the time that the visit has worked since it last did so.
func (s *session) measureTime() {
	now := s.now()
	s.head.Meter = s.head.Meter.at(now)
	worked := max(now-s.measured, 0)
	if s.head.Meter.Busy += float32(worked) / 1000; s.head.Behind != nil {
		s.head.Behind.Busy += worked
	}
	s.measured = now
}

// measure adds the commit in hand to the meter, but for its writes: see [Volume.sealHead].
func (s *session) measure() {
	s.measureTime()
	s.head.Meter.Events += float32(s.uncommitted.Events)
	s.head.Meter.count(s.keys)
	clear(s.keys)
}

// writeUnits is what DynamoDB counts for putting or deleting so many bytes.
func writeUnits(bytes int) int { return (bytes + writeUnit - 1) / writeUnit }
