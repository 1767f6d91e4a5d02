package connectors_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-lambda-go/events"

	"github.com/polyp-run/polyp/internal/connectors"
)

var (
	retriedPosts = []struct{ key, body string }{
		{"a", `{"n":1} {"n":1}`},
		{"a", `{"n":1} {"n":1}`}, // a retry
		{"b", `{"n":1} {"n":1}`},
		{"a", `{"n":2}`},
		{"", `{"n":3}`},
		{"", `{"n":3}`},
		{"a", `{"n":1} {"n":1}`}, // a later retry
	}
	countedOnce = []string{`{"n":1}`, `{"n":1}`, `{"n":1}`, `{"n":1}`, `{"n":2}`, `{"n":3}`, `{"n":3}`}
)

// remembering drops a message whose id it has seen, as a local run does.
type remembering struct {
	connectors.Intake
	ids, got journal
}

func (in *remembering) Deliver(messages []connectors.Message) error {
	for _, m := range messages {
		if m.ID == "" || in.ids.add(m.ID) == 1 {
			in.got.add(string(m.Body))
		}
	}
	return nil
}

func TestARetriedPostCountsOnceLocally(t *testing.T) {
	in := &remembering{}
	server := broadcast(t, `type: httpbroadcast, params: {listen: "127.0.0.1:0"}`, func(ctx context.Context, b *connectors.Broadcast) error {
		return b.Serve(ctx, in)
	})
	for _, p := range retriedPosts {
		request, err := http.NewRequestWithContext(patient(t), http.MethodPost, server, strings.NewReader(p.body))
		must(t, err)
		request.Header.Set("Idempotency-Key", p.key)
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		must(t, response.Body.Close())
		equal(t, http.StatusAccepted, response.StatusCode)
	}
	equal(t, countedOnce, in.got.all())
}

func TestARetriedPostCountsOnceAtTheFunctionURL(t *testing.T) {
	t.Parallel()
	const noon, hour = 1_789_992_000_000, 3_600_000
	for _, ordered := range []bool{true, false} {
		d := deploy(t, "httpbroadcast", fmt.Sprintf("{name: it, type: httpbroadcast, params: {ordered: %t}}", ordered), "{from: it, to: out}")
		for i, p := range retriedPosts {
			request := events.LambdaFunctionURLRequest{Headers: map[string]string{"idempotency-key": p.key}, Body: p.body}
			about := &request.RequestContext
			about.RequestID, about.HTTP.Method, about.TimeEpoch = fmt.Sprint("request-", i), http.MethodPost, noon+int64(i)*hour
			_, err := d.invoke(marshal(t, request), false)
			must(t, err)
		}
		results, _ := d.finish()
		equal(t, countedOnce, slices.Sorted(slices.Values(results)))
	}
}
