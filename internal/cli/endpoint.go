package cli

import (
	"context"
	"sync"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/aws/remote"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/step"
	"github.com/polyp-run/polyp/internal/events"
	"github.com/polyp-run/polyp/localstack"
)

// endpointRun joins a session, which is not for concurrent use, to a run that
// sends, receives and reports at the same time.
type endpointRun struct {
	mu      sync.Mutex
	session *session
}

// loadToRun loads a pipeline for an emulator if emulated, and otherwise for a local run.
func (l *loader) loadToRun(path string, emulated bool) (*pipeline.Pipeline, error) {
	if emulated {
		return l.loadForAWS(path)
	}
	return l.load(path, core.ModeLocal)
}

func checkEndpointURL(url string) error {
	if err := remote.CheckURL(url); err != nil {
		return usageError{err}
	}
	return nil
}

func checkEndpoint(ctx context.Context, url string) error {
	if err := checkEndpointURL(url); err != nil {
		return err
	}
	_, err := remote.Connect(ctx, url)
	return err
}

// runEndpoint runs the session through the Lambda handlers, on the emulator at url.
func runEndpoint(ctx context.Context, s *session, url string) error {
	r := &endpointRun{session: s}
	s.keepFilesAwake()
	held, err := localstack.Run(ctx, localstack.RunOptions{
		Pipeline: s.pipeline, Endpoint: url, Feed: r.feed, OnResults: r.print, OnDead: r.setAside,
	})
	s.reportHeld(held)
	return err
}

func (r *endpointRun) feed(ctx context.Context, send func([]remote.Event) error) error {
	batches := r.session.readByTime(ctx, events.ByNextEvent)
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case batch, open := <-batches:
			if !open {
				return ctx.Err()
			}
			if batch.Err != nil {
				return batch.Err
			}
			good, err := r.sift(batch.Items)
			if err == nil {
				err = send(good)
			}
			if err != nil {
				return err
			}
		}
	}
}

// sift sets aside the items that are no events, and returns the rest.
func (r *endpointRun) sift(items []events.Item) (good []remote.Event, err error) {
	err = r.write(func(s *session) {
		for _, item := range items {
			if item.Problem != nil {
				s.refuse(item)
				continue
			}
			good = append(good, remote.Event{Entry: s.sources[item.Source].entry, Body: item.Body, Origin: s.origin(&item)})
		}
	})
	return good, err
}

func (r *endpointRun) print(output string, results []core.Event) error {
	return r.write(func(s *session) {
		for _, result := range results {
			s.results.Print(output, result)
		}
	})
}

func (r *endpointRun) setAside(letters []step.DeadLetter) error {
	return r.write(func(s *session) {
		for _, letter := range letters {
			s.setAside(letter)
		}
	})
}

func (r *endpointRun) write(use func(*session)) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	use(r.session)
	return r.session.flush()
}
