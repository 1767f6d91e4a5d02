package functions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-lambda-go/cfn"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/catalog"
	"github.com/polyp-run/polyp/internal/core/lane"
	"github.com/polyp-run/polyp/internal/core/pipeline"
	"github.com/polyp-run/polyp/internal/stack"
)

// Launch ends a deployment: it publishes the manifest and starts the actors that
// act before their first event. The first one also runs PreSpawnInit.
func Launch(ctx context.Context, c Config, first bool) error {
	if err := checkLayouts(ctx, c); err != nil {
		return err
	}
	if first {
		c.Pipeline.PreSpawnInit()
	}
	manifest := stack.Manifest{Environment: c.Environment, Source: c.Pipeline.Source}
	if err := manifest.Publish(ctx, c.Store()); err != nil {
		return err
	}
	runtime := c.Runtime()
	for _, host := range c.Pipeline.Hosts() {
		if !host.NeedsStart() {
			continue
		}
		if _, err := runtime.Command(ctx, lane.ID{Actor: host.Name}, lane.Command{Kind: lane.Start}); err != nil {
			return fmt.Errorf("starting actor %s: %w", host.Name, err)
		}
	}
	return nil
}

// checkLayouts fails an update whose actors could not use their stored state, so
// that CloudFormation rolls it back instead of leaving them stuck.
func checkLayouts(ctx context.Context, c Config) error {
	manifest, err := stack.FetchManifest(ctx, c.Store())
	if errors.Is(err, stack.ErrNoManifest) {
		return nil
	} else if err != nil {
		return err
	}
	var custom []core.ActorType
	for _, a := range c.Pipeline.Actors {
		if !a.Builtin && !slices.ContainsFunc(custom, func(t core.ActorType) bool { return t.Name == a.Type.Name }) {
			custom = append(custom, a.Type)
		}
	}
	old, err := pipeline.Load(manifest.Source, pipeline.Options{
		Builtins: catalog.Builtins(), Custom: custom, Mode: core.ModeLambda, Set: manifest.Values, AllowUnfilled: true,
	})
	if err != nil {
		return nil // it used a type that is gone; each lane still checks its own state
	}
	for _, before := range old.Hosts() {
		if after := c.Pipeline.Actor(before.Name); after != nil && before.Stateful() {
			if was, now := lane.Layout(old, before), lane.Layout(c.Pipeline, after); was != now {
				return fmt.Errorf("actor %s has the state of a %s, and would become %s; keep its type, grouping and lanes, "+
					"or rename it to start afresh", before.Name, was, cmp.Or(now, "stateless"))
			}
		}
	}
	return nil
}

// launcher serves the stack's custom resource. It configures itself only when
// called, so that CloudFormation hears of a pipeline that does not load rather
// than waiting an hour, and can still delete its stack.
func launcher(configure func(context.Context) (Config, error)) cfn.CustomResourceFunction {
	return func(ctx context.Context, event cfn.Event) (string, map[string]any, error) {
		// A changed id would make CloudFormation delete the "old" resource.
		const id = "polyp-start"
		if event.RequestType == cfn.RequestDelete {
			return id, nil, nil
		}
		ctx, cancel := withTimeToAnswer(ctx)
		defer cancel()
		c, err := configure(ctx)
		if err == nil {
			err = Launch(ctx, c, event.RequestType == cfn.RequestCreate)
		}
		if err != nil {
			// CloudFormation drops an answer above 4 KB.
			err = fmt.Errorf("%.500s", err.Error())
		}
		return id, nil, err
	}
}
