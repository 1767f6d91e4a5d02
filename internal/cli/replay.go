package cli

import (
	"cmp"
	"context"
	"crypto/rand"

	"github.com/spf13/cobra"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/authoring/replay"
	"github.com/polyp-run/polyp/internal/engine/local"
	"github.com/polyp-run/polyp/internal/engine/step"
	"github.com/polyp-run/polyp/internal/events"
)

func (a *app) replayCommand() *cobra.Command {
	files := sessionFiles{labelled: true}
	cmd := &cobra.Command{
		Use:   "replay PIPELINE [SCRIPT]",
		Short: "Run a script of timed events on a simulated clock",
		Long: `Run a script, from SCRIPT or standard input, on a clock that starts at 0 and
moves only by the script. Its lines are

  {"at":MS,"to":INPUT,"event":{...}}

"to" is optional with one input, and a line with only "at" moves the clock.
Timers due at or before "at" fire first. Results are printed as

  {"at":MS,"from":OUTPUT,"event":{...}}

Nothing is flushed at the end. For an input with a timestamp, "at" is when an
event arrives, and the last ones come out once the input has been idle.`,
		Example: `  polyp replay pipeline.yaml script.jsonl
  echo '{"at":0,"event":{"temp":21}} {"at":60000}' | polyp replay pipeline.yaml`,
		Args: takes("PIPELINE", "[SCRIPT]"),
	}
	loader := a.newLoader(cmd)
	a.addFormatFlag(cmd)
	cmd.Flags().StringVar(&files.dead, "dead", "", deadUsage)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		p, err := loader.load(args[0], core.ModeReplay)
		if err != nil {
			return err
		}
		s, script := a.newSession(p), standardStream
		if len(args) > 1 {
			script = args[1]
		}
		if err := s.addSource(nil, script); err != nil {
			return err
		}
		if err := s.open(args[0], files); err != nil {
			return err
		}
		return s.finish(runReplay(cmd.Context(), s))
	}
	return cmd
}

func runReplay(ctx context.Context, s *session) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var line []byte
	options := s.engineOptions(func(result local.Result) []byte {
		line = replay.AppendResult(line[:0], result)
		return line
	}, stop)
	// Outside calls are real, and a server must not take them for an earlier replay's.
	options.RunID, options.Wall = rand.Text(), wall{ctx, s}
	engine, err := local.New(ctx, s.pipeline, options)
	if err == nil {
		err = cmp.Or(playScript(ctx, s, engine), engine.Close())
		s.reportUnseen(engine)
	}
	return cmp.Or(s.results.Err(), err)
}

func playScript(ctx context.Context, s *session, engine *local.Engine) error {
	script, batches := replay.NewScript(s.pipeline), s.read(ctx)
	play := func(item events.Item) error {
		if item.Problem == nil {
			var line replay.Line
			if line, item.Problem = script.Parse(item.Body); item.Problem == nil {
				return line.Play(engine, s.origin(&item), s.setAside)
			}
		}
		s.setAside(step.DeadLetter{Cause: item.Problem.Error(), Body: item.Body, Origin: s.origin(&item), At: script.Now()})
		return nil
	}
	for {
		if err := s.flush(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case batch, open := <-batches:
			for _, item := range batch.Items {
				if err := cmp.Or(ctx.Err(), play(item)); err != nil {
					return err
				}
			}
			if !open || batch.Err != nil {
				return cmp.Or(batch.Err, ctx.Err())
			}
		}
	}
}
