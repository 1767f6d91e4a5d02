package scenarios

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

func event(key string, value int) string { return fmt.Sprintf(`{"k":%q,"value":%d}`, key, value) }

// window is what windowOf emits.
func window(key string, events ...string) string {
	return fmt.Sprintf(`{"data":[%s],"key":%q}`, strings.Join(events, ","), key)
}

// total is what a tally emits.
func total(key string, count, sum int) string {
	return fmt.Sprintf(`{"k":%q,"count":%d,"sum":%d}`, key, count, sum)
}

// pair is what joined emits.
func pair(key, a, b string) string { return fmt.Sprintf(`{"a":%s,"b":%s,"key":%q}`, a, b, key) }

// padded adds a text to an event.
func padded(event, text string) string { return event[:len(event)-1] + `,"text":"` + text + `"}` }

// noise is random printable ASCII, which is about as little as JSON can compress.
func noise(size int, seed uint64) string {
	random, text := rand.New(rand.NewPCG(seed, 0)), make([]byte, size)
	for i := range text {
		if text[i] = '#' + byte(random.IntN('~'-'#')); text[i] == '\\' {
			text[i] = '~'
		}
	}
	return string(text)
}
