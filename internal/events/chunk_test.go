package events

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/polyp-run/polyp/internal/engine/rawjson"
)

// Blanks after an event make the reader move to a new chunk while it has that event in hand.
func TestOnlyReleasedBatchesAreOverwritten(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var text strings.Builder
	var want []string
	for i := range 4000 {
		want = append(want, fmt.Sprintf(`{"n":%d,"pad":"%s"}`, i, strings.Repeat("x", random.IntN(1<<random.IntN(15)))))
		text.WriteString(want[i] + strings.Repeat(" ", random.IntN(2000)) + "\n")
	}
	kept, used, count, reused := map[int][]byte{}, map[*chunk]bool{}, 0, false
	err := (&Input{Reader: strings.NewReader(text.String())}).read(0, rawjson.EventLimits, func(batch Batch) error {
		keeps := random.IntN(4) == 0
		for _, item := range batch.Items {
			if string(item.Body) != want[count] {
				t.Fatalf("event %d is %.30s", count, item.Body)
			} else if keeps {
				kept[count] = item.Body
			}
			count++
		}
		if c := batch.chunks[0]; c != nil {
			reused, used[c] = reused || used[c], true
		}
		if !keeps {
			batch.Release()
		}
		return nil
	})
	if err != nil || count != len(want) || !reused {
		t.Fatalf("got %d events and %v, and memory was reused: %t", count, err, reused)
	}
	for i, body := range kept {
		if string(body) != want[i] {
			t.Fatalf("event %d has become %.30s", i, body)
		}
	}
}
