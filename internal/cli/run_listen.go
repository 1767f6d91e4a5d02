package cli

import (
	"bytes"
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/core/pipeline"
	"github.com/polyp-run/polyp/internal/core/rawjson"
	"github.com/polyp-run/polyp/internal/core/step"
)

// listeners runs the entries that fetch their own events.
type listeners struct {
	deliveries chan delivery
	// ended gets one value from each listener, and running counts those still to come.
	ended   chan error
	running int
	// stop ends the listeners and waits for them.
	stop func()
}

// delivery is an event whose listener waits to hear that it has been handled.
type delivery struct {
	entry *pipeline.Actor
	body  []byte
	// origin numbers the entry's events as if they were lines.
	origin step.Origin
	done   chan error
}

func listen(ctx context.Context, entries []*pipeline.Actor) *listeners {
	ctx, cancel := context.WithCancel(ctx)
	var group sync.WaitGroup
	l := &listeners{
		deliveries: make(chan delivery), ended: make(chan error, len(entries)), running: len(entries),
		stop: func() { cancel(); group.Wait() },
	}
	for _, entry := range entries {
		group.Go(func() { l.ended <- l.run(ctx, entry) })
	}
	return l
}

func (l *listeners) run(ctx context.Context, entry *pipeline.Actor) error {
	actor := entry.New()
	if hook, ok := actor.(core.Initer); ok {
		hook.Init(entry.Setup)
	}
	var count atomic.Int64
	err := actor.(core.Listener).Listen(ctx, func(body []byte) error {
		origin := step.Origin{File: entry.Name, Line: int(count.Add(1))}
		d := delivery{entry, bytes.Clone(body), origin, make(chan error, 1)}
		select {
		case l.deliveries <- d:
			return <-d.done
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("actor %s: %w", entry.Name, err)
	}
	return nil
}

// accept handles a delivery, saves it and writes its results, after which the
// listener may acknowledge it.
func (r *localRun) accept(d delivery) error {
	now := wallClock()
	if event, err := rawjson.Object(d.body, rawjson.EventLimits); err != nil {
		r.setAside(step.Message{Event: d.body, Origin: d.origin}.SetAside(d.entry, err, now))
	} else if err := r.engine.Feed(now, d.entry, event, d.origin); err != nil {
		return err
	}
	return r.commit()
}
