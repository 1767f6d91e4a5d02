package cli

import (
	"context"
	"runtime"
	"sync"

	"github.com/polyp-run/polyp/internal/engine/stage"
	"github.com/polyp-run/polyp/internal/events"
)

// maxScouts is about as many as one engine can keep up with.
const maxScouts = 4

// scoutedBatch is a batch whose report, once done, has findings for each item, or for none.
type scoutedBatch struct {
	events.Batch
	report stage.Report
	done   sync.WaitGroup
}

var spareBatches = sync.Pool{New: func() any { return new(scoutedBatch) }}

func (b *scoutedBatch) findings(i int) stage.Findings {
	if i < len(b.report.Findings) {
		return b.report.Findings[i]
	}
	return stage.Findings{}
}

func (b *scoutedBatch) recycle() {
	if b.report.Replaced() {
		b.Release()
	}
	b.Recycle()
	b.report.Reset()
	spareBatches.Put(b)
}

// scout puts the other cores to work on the batches, which keep their order. With a state
// folder each event is a unit of its own, and the engine does all.
func (r *localRun) scout(ctx context.Context, batches <-chan events.Batch) <-chan *scoutedBatch {
	if cores := runtime.GOMAXPROCS(0); cores > 1 && !r.durable && stage.WorthScouting(r.pipeline) {
		r.scouts = make(chan *stage.Scout, min(cores, maxScouts))
	}
	for range cap(r.scouts) {
		r.scouts <- stage.NewScout(r.pipeline)
	}
	scouted := make(chan *scoutedBatch, 1+cap(r.scouts))
	go func() {
		defer close(scouted)
		for batch := range batches {
			b := spareBatches.Get().(*scoutedBatch)
			if b.Batch = batch; r.scouts != nil {
				b.done.Go(func() { r.runScout(b) })
			}
			select {
			case scouted <- b:
			case <-ctx.Done():
				return
			}
		}
	}()
	return scouted
}

func (r *localRun) runScout(b *scoutedBatch) {
	scout := <-r.scouts
	defer func() { r.scouts <- scout }()
	for i := range b.Items {
		if item := &b.Items[i]; item.Problem == nil {
			scout.Run(&b.report, r.sources[item.Source].entry, item.Body)
		} else {
			b.report.Findings = append(b.report.Findings, stage.Findings{})
		}
	}
}

// debriefScouts waits for those that are out.
func (r *localRun) debriefScouts() {
	for range cap(r.scouts) {
		scout := <-r.scouts
		defer func() { r.scouts <- scout }()
		r.engine.Debrief(scout)
	}
}
