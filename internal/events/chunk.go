package events

import (
	"sync"
	"sync/atomic"
)

// chunk is memory that input is read into. Most of a run's garbage would be chunks, so one is
// used again once all who hold it have let go. Any who never does leaves it to the collector.
type chunk struct {
	bytes   []byte
	holders atomic.Int32
}

// chunkSlack is room for the start of an event that the last chunk has cut off.
const chunkSlack = 8 << 10

var spareChunks = sync.Pool{New: func() any { return &chunk{bytes: make([]byte, chunkSize+chunkSlack)} }}

// A nil chunk stands for other memory, which is never used again.

func (c *chunk) hold() *chunk {
	if c != nil {
		c.holders.Add(1)
	}
	return c
}

func (c *chunk) release() {
	if c != nil && c.holders.Add(-1) == 0 {
		spareChunks.Put(c)
	}
}

// chunks are those that a reader holds, of which its next items may be parts.
type chunks struct {
	current, before *chunk
	// between says that the reader has been between two items since it moved to the current one.
	// Only those that it has already cut can then be part of the one before.
	between bool
}

// next returns empty memory for some bytes that are held, and for more.
func (c *chunks) next(held int) []byte {
	if *c = (chunks{before: c.current}); held > chunkSlack {
		return make([]byte, 0, held+max(chunkSize, held/2))
	}
	c.current = spareChunks.Get().(*chunk).hold()
	return c.current.bytes[:0]
}

// lend gives the chunks to a batch of all the items that have been cut.
func (c *chunks) lend() (lent [2]*chunk) {
	if lent = [2]*chunk{c.current.hold(), c.before.hold()}; c.between {
		c.before.release()
		c.before = nil
	}
	return lent
}
