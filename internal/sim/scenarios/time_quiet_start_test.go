package scenarios

import (
	"fmt"
	"testing"
	"time"
)

// Idle counts from the first event, and not from the deploy.
func TestAfterAQuietStartASecondSourceIsOnTime(t *testing.T) {
	const stream = ", stream: 'arn:aws:kinesis:us-east-1:123456789012:stream/"
	for name, c := range map[string]struct {
		a, b string
		send func(r *run, at time.Duration, input, body string)
	}{
		"queues":  {"", "", func(r *run, at time.Duration, input, body string) { r.Send(at, input, body) }},
		"streams": {stream + "a'", stream + "b'", func(r *run, at time.Duration, input, body string) { r.Put(at, input, "k", []byte(body)) }},
	} {
		t.Run(name, func(t *testing.T) {
			r := startTimed(t, fmt.Sprintf(`
actors:
  - {name: a, type: input, params: {timestamp: t%s}}
  - {name: b, type: input, params: {timestamp: t%s}}
  - {name: %s}
  - {name: out, type: output}
links: [{from: a, to: it}, {from: b, to: it}, {from: it, to: out}]`, c.a, c.b, perMinute))
			want := minutes{}
			c.send(r, time.Hour, "a", want.add("k", 0))
			c.send(r, time.Hour, "a", want.add("k", 30*time.Minute))
			c.send(r, time.Hour+40*time.Second, "b", want.add("k", time.Second))
			r.wait(2 * time.Hour)
			r.finish()
			r.expectAnyOrder(want.results()...)
			r.expectDead()
		})
	}
}
