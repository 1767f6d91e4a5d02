package cli

import (
	"context"
	"slices"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/core/pipeline"
	"github.com/polyp-run/polyp/internal/core/rawjson"
	"github.com/polyp-run/polyp/internal/events"
	"github.com/polyp-run/polyp/internal/serve"
	"github.com/polyp-run/polyp/internal/serve/live"
)

// feedFromListeners runs the entries that fetch their own events, and starts them
// afresh whenever the pipeline is replaced.
func feedFromListeners(ctx context.Context, server *serve.Server) {
	for ctx.Err() == nil {
		l := listen(ctx, slices.DeleteFunc(server.Run.Pipeline().Entries(), func(entry *pipeline.Actor) bool {
			_, listens := entry.Type.Actor.(core.Listener)
			return !listens
		}))
		for current := true; current; {
			select {
			case d := <-l.deliveries:
				d.done <- server.Run.Feed(ctx, &live.Delivery{Entry: d.entry.Name, Origin: d.origin.File}, []events.Item{itemOf(d)})
			case err := <-l.ended:
				// The page is where a wrong address gets mended, so it must stay up.
				if err != nil {
					server.SourceFailed(err)
				}
			case <-server.Run.Replaced():
				current = false
			case <-ctx.Done():
				current = false
			}
		}
		l.stop()
		server.SourceFailed(nil)
	}
}

func itemOf(d delivery) events.Item {
	event, err := rawjson.Object(d.body, rawjson.EventLimits)
	if err != nil {
		event = d.body
	}
	return events.Item{Line: d.origin.Line, Body: event, Problem: err}
}
