package functions

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-lambda-go/events"
	"github.com/cespare/xxhash/v2"

	"github.com/polyp-run/polyp/internal/connectors"
	"github.com/polyp-run/polyp/internal/engine/lane"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/step"
)

// handleURL takes a request to the function URL. It answers 202 only once the
// events are in the stack's queues.
func (f *Function) handleURL(ctx context.Context, request events.LambdaFunctionURLRequest) (events.LambdaFunctionURLResponse, error) {
	answer := f.answer(ctx, request)
	return events.LambdaFunctionURLResponse{StatusCode: answer.Status, Headers: answer.Headers(), Body: string(answer.Body) + "\n"}, nil
}

func (f *Function) answer(ctx context.Context, request events.LambdaFunctionURLRequest) connectors.Answer {
	entries, name := f.entriesOf(connectors.BroadcastType.Name), strings.Trim(request.RawPath, "/")
	if name != "" {
		entries = slices.DeleteFunc(entries, func(a *pipeline.Actor) bool { return a.Name != name })
	}
	if len(entries) != 1 {
		return connectors.Refusal(http.StatusNotFound, "post events to /NAME, where NAME is that of an httpbroadcast actor")
	}
	entry, about := entries[0], request.RequestContext
	actor := entry.New().(*connectors.Broadcast)
	var body io.Reader = strings.NewReader(request.Body)
	if request.IsBase64Encoded {
		body = base64.NewDecoder(base64.StdEncoding, body)
	}
	deliver := func(messages []connectors.Message) error {
		all := postedArrivals(about, messages)
		if actor.Ordered {
			for i := range all {
				all[i].Group = entry.Name
			}
		}
		ingest := func() error { return f.runtime.Ingest(ctx, entry, all) }
		err := ingest()
		if errors.Is(err, lane.ErrResizing) && actor.Ordered { // from the queue, the caller's next request could overtake them
			err = f.waitOut(ctx, lane.ErrResizing, ingest)
		}
		if errors.Is(err, lane.ErrPaused) { // a caller may not ask twice
			err = lane.Enqueue(ctx, f.runtime.Sender, f.runtime.Blobs, entry.Name, all)
		}
		if err != nil {
			f.journal.failure(ctx, "a request was refused, and should be sent again", "error", err.Error())
		}
		return err
	}
	return actor.Take(ctx, about.HTTP.Method, request.Headers["authorization"], body, connectors.Once(request.Headers["idempotency-key"], deliver))
}

// postedArrivals makes a request's events one group. A retry must have the same identity and the same group.
func postedArrivals(about events.LambdaFunctionURLRequestContext, messages []connectors.Message) []lane.Arrival {
	group, sent := about.RequestID, about.TimeEpoch
	if len(messages) > 0 && messages[0].ID != "" {
		// Ids are stored by time, and a retry has a time of its own. So these are
		// filed under the day's first minute, over which the hash spreads them.
		const minute, day = 60 * 1000, 24 * 60 * 60 * 1000
		group = messages[0].ID
		sent += int64(xxhash.Sum64String(group)%minute) - sent%day
	}
	all := make([]lane.Arrival, len(messages))
	for i, m := range messages {
		all[i] = lane.Arrival{
			ID: cmp.Or(m.ID, about.RequestID+"#"+strconv.Itoa(i)), Sent: sent, Group: group, Body: m.Body,
			Origin:   step.Origin{File: "request " + about.RequestID, Line: i + 1},
			Position: uint64(about.TimeEpoch)<<20 | uint64(i),
		}
	}
	return all
}

func (f *Function) entriesOf(actorType string) []*pipeline.Actor {
	return slices.DeleteFunc(f.config.Pipeline.Entries(), func(a *pipeline.Actor) bool { return a.Type.Name != actorType })
}
