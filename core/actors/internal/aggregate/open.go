package aggregate

import "github.com/polyp-run/polyp/core"

// openBucket is one that a pane has read. A busy pane keeps those, which spares most of its events a
// search of the map. They cannot go stale: a pane's buckets change only through its tally, and a
// commit lets go of the tally together with the map's values.
type openBucket struct {
	// Bucket is nil if the map has none.
	Bucket *bucket
	// Put says that the map holds this very bucket, so that a change to it will be stored.
	Put bool
}

// busyPane is the count of events from which a pane keeps its buckets open.
const busyPane = 4

func (o openBucket) members() bucket {
	if o.Bucket == nil {
		return nil
	}
	return *o.Bucket
}

// open returns a pane's bucket n, to be read.
func (m *memberSet) open(c core.Context, pane *Tally, n uint64) (o openBucket) {
	if r := pane.Rare; r != nil && m.place < len(r.Open) && n < uint64(len(r.Open[m.place])) {
		o = r.Open[m.place][n]
	}
	if o.Bucket == nil && pane.Words[m.size] > 0 {
		o.Bucket, _ = m.buckets(c).Get(m.keyOf(pane, n))
		m.keepOpen(pane, n, o)
	}
	return o
}

// change returns a bucket that open gave, to be changed in place.
func (m *memberSet) change(c core.Context, pane *Tally, n uint64, o openBucket) *bucket {
	if o.Put {
		return o.Bucket
	}
	if o.Put = true; o.Bucket == nil {
		o.Bucket = &bucket{}
	}
	m.buckets(c).Put(m.keyOf(pane, n), o.Bucket)
	m.keepOpen(pane, n, o)
	return o.Bucket
}

func (m *memberSet) keepOpen(pane *Tally, n uint64, o openBucket) {
	if pane.Count < busyPane {
		return
	}
	if pane.Rare == nil {
		pane.Rare = new(rare)
	}
	r := pane.Rare
	// The list grows no faster than the searches, or a huge pane would allocate all of it after each commit.
	if r.Opened++; n > 8*r.Opened {
		return
	}
	r.Open = lengthened(r.Open, m.place+1)
	r.Open[m.place] = lengthened(r.Open[m.place], int(n)+1)
	r.Open[m.place][n] = o
}

func lengthened[T any](list []T, least int) []T {
	return append(list, make([]T, max(least-len(list), 0))...)
}

// warmBuckets leaves out a set with many, of which an event needs only one.
func warmBuckets(sets [][]openBucket) (sum int) {
	for _, set := range sets {
		if len(set) > 4 {
			continue
		}
		for _, o := range set {
			if b := o.members(); len(b) > 0 {
				sum += int(b[0]) + int(b[len(b)/3]) + int(b[len(b)*2/3]) + int(b[len(b)-1])
			}
		}
	}
	return sum
}
