package aggregate

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/polyp-run/polyp/core"
)

// A pane's members are packed into buckets, since an entry of a map takes ten times the
// room of a short value. The buckets grow in number by linear hashing: one at a time,
// each by the splitting of one other. So a new member rewrites two of them at most.

// bucketBytes is the mean size of a bucket. It is more than that of any member.
const bucketBytes = 256

// bucket holds members one after another: the length of an identity, that identity, and its columns.
// The newest comes first, since it is the likeliest to come again.
type bucket []byte

// buckets holds each under its pane's home and its number.
func (m *memberSet) buckets(c core.Context) core.Map[*bucket] { return core.MapOf[*bucket](c, m.name) }

func (m *memberSet) bucketCount(pane *Tally) uint64 {
	return uint64(pane.Words[m.size])/bucketBytes + 1
}

func bucketOf(identity []byte, count uint64) uint64 {
	mask := uint64(1)<<bits.Len64(count-1) - 1
	n := xxhash.Sum64(identity) & mask
	if n >= count { // it is yet to be split off
		return n & (mask >> 1)
	}
	return n
}

func (m *memberSet) keyOf(pane *Tally, n uint64) string {
	return core.NumberKey(pane.Words[m.home], int64(n))
}

// homeOf reads a key that keyOf spelt.
func homeOf(key string) int64 { return int64(binary.BigEndian.Uint64([]byte(key[:8])) ^ 1<<63) }

// packedColumns is a columnSet in as few bytes as its memberSet needs.
type packedColumns []byte

func (p packedColumns) get() (s columnSet) {
	for i, b := range p {
		s |= columnSet(b) << (8 * i)
	}
	return s
}

func (p packedColumns) add(s columnSet) {
	for i := range p {
		p[i] |= byte(s >> (8 * i))
	}
}

func (m *memberSet) columnBytes() int { return (len(m.counts) + 7) / 8 }

// in yields a bucket's identities with their columns, which can be changed in place.
func (m *memberSet) in(b bucket) iter.Seq2[[]byte, packedColumns] {
	return func(yield func([]byte, packedColumns) bool) {
		for width := m.columnBytes(); len(b) > 0; {
			end := 1 + int(b[0])
			if !yield(b[1:end], packedColumns(b[end:end+width])) {
				return
			}
			b = b[end+width:]
		}
	}
}

func (b bucket) with(identity []byte, columns packedColumns) bucket {
	return append(append(append(b, byte(len(identity))), identity...), columns...)
}

// columnsOf returns nil for an identity that a bucket lacks.
func (m *memberSet) columnsOf(b bucket, identity []byte) packedColumns {
	// Identities that differ mostly do so in their last byte. For the empty one, that is its length.
	var last byte
	if len(identity) > 0 {
		last = identity[len(identity)-1]
	}
	for start, width := 0, m.columnBytes(); start < len(b); {
		end := start + 1 + int(b[start])
		if b[end-1] == last && string(b[start+1:end]) == string(identity) {
			return packedColumns(b[end : end+width])
		}
		start = end + width
	}
	return nil
}

// insert makes an identity a member of a pane for some columns, and returns those to which it is new.
func (m *memberSet) insert(c core.Context, pane *Tally, identity []byte, columns columnSet) (fresh columnSet) {
	count := m.bucketCount(pane)
	n := bucketOf(identity, count)
	open := m.open(c, pane, n)
	had := m.columnsOf(open.members(), identity)
	if fresh = columns &^ had.get(); fresh == 0 {
		return 0
	}
	b := m.change(c, pane, n, open)
	if had == nil {
		var room [2 * longestIdentity]byte
		added := bucket(room[:0]).with(identity, make(packedColumns, maxSharing/8)[:m.columnBytes()])
		*b = slices.Insert(*b, 0, added...)
		had = packedColumns((*b)[1+len(identity) : len(added)])
		pane.Words[m.size] += int64(len(added))
	}
	if had.add(fresh); m.bucketCount(pane) > count {
		m.splitOff(c, pane, count)
	}
	return fresh
}

// splitOff makes bucket n, which is the pane's last.
func (m *memberSet) splitOff(c core.Context, pane *Tally, n uint64) {
	from := n - 1<<(bits.Len64(n)-1)
	old := m.change(c, pane, from, m.open(c, pane, from))
	kept, moved := make(bucket, 0, len(*old)), make(bucket, 0, len(*old))
	for identity, columns := range m.in(*old) {
		if bucketOf(identity, n+1) == n {
			moved = moved.with(identity, columns)
		} else {
			kept = kept.with(identity, columns)
		}
	}
	*old, *m.change(c, pane, n, openBucket{}) = kept, moved
}

// member is a value that a pane has seen.
type member struct {
	home     int64
	identity []byte
	columns  columnSet
}

// between yields the members of the panes whose homes are in [from, to).
func (m *memberSet) between(c core.Context, from, to int64) iter.Seq[member] {
	return func(yield func(member) bool) {
		for key, b := range m.buckets(c).Range(core.NumberKey(from), core.NumberKey(to)) {
			for identity, columns := range m.in(*b) {
				if !yield(member{homeOf(key), identity, columns.get()}) {
					return
				}
			}
		}
	}
}
