package tree

import (
	"crypto/sha256"
	"fmt"
	"testing"
)

func TestCompressionIsThatOfARange(t *testing.T) {
	pieces := &memoryPieces{data: map[Ref][]byte{}}
	tree := reopen(t, Root{}, pieces, Shape{NodeWeight: 20_000, Fanout: 8, Tier: 4, Budget: 1 << 20})
	for i := range 3000 {
		var batch Batch
		noise := sha256.Sum256(fmt.Append(nil, i))
		batch.Put(fmt.Sprintf("a%06d", i), noise[:])
		batch.Put(fmt.Sprintf("b%06d", i), make([]byte, len(noise)))
		if tree.Apply(&batch); i%10 == 9 {
			check(t, tree.Spill())
		}
	}
	noise, err := tree.Compression("a", "b")
	check(t, err)
	zeros, err := tree.Compression("b", "c")
	if check(t, err); noise < 0.5 || noise > 0.8 || zeros > 0.2 {
		t.Errorf("noise is stored at %.2f of its weight, and zeros at %.2f", noise, zeros)
	}
}
