package actors

import (
	"encoding/binary"
	"math/rand/v2"

	"github.com/cespare/xxhash/v2"
)

// dice give draws that depend only on the actor's name, a key and a count, so a
// retry, a replay and a deployed stack all draw alike.
type dice struct {
	*rand.Rand
	source rand.PCG
	actor  uint64
}

func newDice(actor string) *dice {
	d := &dice{actor: xxhash.Sum64String(actor)}
	d.Rand = rand.New(&d.source)
	return d
}

func (d *dice) seed(key string, count int64) {
	var b [16]byte
	binary.LittleEndian.PutUint64(b[:8], xxhash.Sum64String(key))
	binary.LittleEndian.PutUint64(b[8:], uint64(count))
	d.source.Seed(d.actor, xxhash.Sum64(b[:]))
}
