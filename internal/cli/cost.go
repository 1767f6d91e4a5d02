package cli

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/aws/cost"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/events"
)

const (
	maxCostEvents = 2_000_000
	maxCostShards = 20_000
	// maxSampleEvent leaves room in one SQS message for what a repeat adds.
	maxSampleEvent = 400 << 10
)

func (a *app) costCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cost PIPELINE [FILE] --rate N/s",
		Short: "Estimate what a pipeline costs on AWS",
		Long: `Run sample events through the Lambda handlers on simulated AWS, and price the
calls that they make. Nothing is deployed, and no actor calls out. The events are
also run under other batch windows, and with fuse: all and lanes: auto.
A warning says where one lane or one key would pass a limit of AWS.

A short sample is repeated, with new join keys and later event times. With no
FILE and nothing piped in, events are made up. The notes say what was done.

Prices are second-hand, for us-east-1. A file for --prices may give any of them:

` + string(cost.PriceFile),
		Example: `  polyp cost pipeline.yaml events.jsonl --rate 100/s
  polyp cost join.yaml --input orders=orders.jsonl --input payments=payments.jsonl --rate 5000/h`,
		Args: takes("PIPELINE", "[FILE]"),
	}
	loader, flags := a.newLoader(cmd), cmd.Flags()
	loader.standInSecrets = true
	rate := flags.String("rate", "", "events over all inputs, as `N/s`, N/m, N/h or N/d")
	inputs := flags.StringArray("input", nil, "take an input's sample from a file, as `NAME=FILE` (repeatable)")
	length := flags.Int("events", 0, "simulate `N` events (default: up to 100,000, or 600,000 from a stream, and fewer at a low rate)")
	group := flags.String("group", "", "the `FIELD` that gives an ordered input's message group, or a stream's partition key")
	pack := flags.Int("pack", 0, "put `N` events in each message, record or object (default: 1, or 10,000 in an object)")
	shards := flags.Int("shards", 0, "give each stream `N` shards (default: 6 for each 5,000 records a second)")
	a.addFormatFlag(cmd)
	prices := flags.String("prices", "", "take prices from `FILE`")
	asJSON := flags.Bool("json", false, "print the estimate as JSON")

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		q := cost.Question{Events: *length, Pack: *pack, Shards: *shards}
		if q.Rate, err = parseRate(*rate); err != nil {
			return err
		}
		for _, count := range []struct {
			flag        string
			given, most int
		}{{"events", q.Events, maxCostEvents}, {"pack", q.Pack, maxCostEvents}, {"shards", q.Shards, maxCostShards}} {
			if flags.Changed(count.flag) && (count.given < 1 || count.given > count.most) {
				return usagef("--%s must be from 1 to %d", count.flag, count.most)
			}
		}
		if flags.Changed("group") {
			path, err := core.ParsePath(*group)
			if q.Group = &path; err != nil {
				return usagef("--group: %w", err)
			}
		}
		if q.Prices, err = a.readPrices(*prices); err != nil {
			return err
		}
		if q.Pipeline, err = loader.loadForAWS(args[0]); err != nil {
			return err
		}
		broken := 0
		if q.Sample, broken, err = a.readSample(cmd.Context(), q.Pipeline, args[1:], *inputs, cmp.Or(q.Events, cost.StreamEvents)); err != nil {
			return err
		}
		estimate, err := q.Answer(cmd.Context())
		if err == nil {
			err = a.printEstimate(estimate, *asJSON)
		}
		if err == nil && broken > 0 {
			return exitSetAside
		}
		return err
	}
	return cmd
}

var secondsIn = map[string]float64{
	"": 1, "s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60, "h": 3600, "hour": 3600, "d": 86400, "day": 86400,
}

// parseRate returns events a second.
func parseRate(text string) (float64, error) {
	if text == "" {
		return 0, usagef("--rate is missing; give the events a second, such as --rate 100/s")
	}
	number, unit, _ := strings.Cut(strings.ToLower(text), "/")
	n, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	seconds, known := secondsIn[strings.TrimSpace(unit)]
	if err != nil || !known {
		return 0, usagef("--rate takes N/s, N/m, N/h or N/d, not %q", text)
	}
	if !(n/seconds >= 1/secondsIn["d"] && n/seconds <= 1e7) {
		return 0, usagef("--rate must be from 1/d to 10000000/s, not %s", text)
	}
	return n / seconds, nil
}

func (a *app) readPrices(path string) (cost.Prices, error) {
	if path == "" {
		return cost.ListPrices(), nil
	}
	source, err := readDocument(path)
	if err != nil {
		return cost.Prices{}, err
	}
	prices, err := cost.ListPrices().Override(path, source)
	return prices, a.printProblems(err)
}

// readSample reads one event more than a run can use, to show that there are more.
func (a *app) readSample(ctx context.Context, p *pipeline.Pipeline, unnamed, inputs []string, most int) (sample []cost.Event, broken int, err error) {
	named := len(unnamed)+len(inputs) > 0
	if info := infoOf(a.stdin); !named && (info == nil || info.Mode()&fs.ModeDevice != 0 || len(p.Entries()) != 1) {
		return nil, 0, nil
	}
	s := a.newSession(p)
	defer s.closeSources()
	if err := s.chooseSources(unnamed, inputs, false); err != nil {
		return nil, 0, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for batches, size, open := s.read(ctx), 0, true; open && len(sample) <= most && size <= cost.MaxBytes; {
		var batch events.Batch
		select {
		case <-ctx.Done():
			return nil, 0, ctx.Err()
		case batch, open = <-batches:
		}
		if batch.Err != nil {
			return nil, 0, s.named(batch.Err)
		}
		for _, item := range batch.Items {
			switch {
			case item.Problem != nil:
				broken++
				a.notef("%s: left out of the sample: %s", s.origin(&item), safe(item.Problem.Error()))
			case len(item.Body) > maxSampleEvent:
				return nil, 0, fmt.Errorf("%s: an event of a sample may have %d KiB at most", s.origin(&item), maxSampleEvent>>10)
			default:
				sample, size = append(sample, cost.Event{Input: s.sources[item.Source].entry.Name, Body: item.Body}), size+len(item.Body)
			}
		}
	}
	if len(sample) == 0 && (named || broken > 0) {
		return nil, 0, usagef("the sample has no events")
	}
	return sample, broken, nil
}

func (a *app) printEstimate(e *cost.Estimate, asJSON bool) error {
	if asJSON {
		return a.printJSON(e)
	}
	text := ""
	for _, warning := range e.Warnings {
		text += "Warning: " + safe(warning) + "\n\n"
	}
	text += e.String() + "\n"
	for _, note := range e.Notes {
		text += "Note: " + safe(note) + "\n"
	}
	for _, assumption := range e.Assumptions {
		text += "Assumed: " + assumption + "\n"
	}
	_, err := fmt.Fprintf(a.stdout, "%sPrices: %s. The built-in ones are second-hand; --prices takes your own.\n", text, safe(e.PricesDate))
	return err
}
