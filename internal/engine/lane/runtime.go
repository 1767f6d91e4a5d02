// Package lane is the commit protocol: it runs stages over a store and queues so
// that each event changes each actor's state once.
//
// A stage's keys are spread over lanes. A lane is one FIFO message group and one
// head item. Everything that a lane knows (keys, timers, cursors, source ids,
// dead letters) is in a tree whose root is in the head, beside the outbox. A
// commit writes new pieces, swaps the head on condition, sends the outbox, and
// only then lets the input be acknowledged.
//
// The roster says which plan of stages is in force, under a number called the epoch.
// Only a function of that plan runs actors. docs/guarantees.md argues why all this is safe.
//
// Read deliver.go, session.go and inbox.go for the daily work, and then roster.go
// and handover.go for what a deployment does, timekeeper.go for event time, and
// positions.go and files.go for streams and buckets, resize.go for lanes: auto,
// and spans.go for a large state's change of lanes.
package lane

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/engine/codec"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/stage"
	"github.com/polyp-run/polyp/internal/engine/tree"
)

// Config is what a Runtime needs.
type Config struct {
	Pipeline *pipeline.Pipeline
	// Handler names the function, which runs only its own stages. With "" it runs any.
	Handler string
	Store   Store
	Sender  Sender
	Blobs   Blobs
	Clock   func() time.Time
	// Random makes tokens. Two runtimes must not read the same bytes.
	Random io.Reader
	// Scheduler, if set, lets outside calls run side by side.
	Scheduler stage.Scheduler
	// Observe, if set, is told what each lane did in each invocation.
	Observe func(Report)
	// Call, if set, answers outside calls in place of the actors' own Call methods.
	Call func(actor *pipeline.Actor, id string, request core.Event) (core.Event, error)
	// Sources, Streams, TickEvery and OnLag serve the timekeeper. OnLag may be nil, and hears about
	// once a minute how far the slowest clock is behind, and the longest that one has stalled.
	Sources   Sources
	Streams   Streams
	TickEvery time.Duration
	OnLag     func(lag, stall time.Duration)
	// Inputs serves the timer function under lanes: auto.
	Inputs Inputs
	// Tuning may be left zero, for DefaultTuning.
	Tuning Tuning
}

// Tuning holds the sizes and periods that are no part of the stored format.
// Tests shrink them to reach rare paths with little data.
type Tuning struct {
	Shape      tree.Shape
	CacheBytes int
	// HeadBytes is the size past which a head's inline changes move to a piece.
	HeadBytes int
	// StepBytes is how much a stage takes in and gives out before it commits.
	StepBytes int
	// PacketBytes is how much goes into one packet, before compression.
	PacketBytes int
	// OutboxBytes is the size past which the outbox of a shard or an object goes to a blob.
	OutboxBytes int
	// SendChunk is how many messages are sent between two marks of progress.
	SendChunk int
	// TrustAfter is how many times in a row a lane's head must have been as this
	// runtime left it, before the runtime stops reading it.
	TrustAfter int
	// TidyAfter is how long garbage may lie. It is longer than any invocation, so
	// that whoever left the garbage has stopped.
	TidyAfter time.Duration
	// Remember is how long source ids are kept: longer than SQS keeps a message.
	Remember time.Duration
	// Patience is how long a handover waits for the packets of the old epoch. Those
	// that come later are still applied once, but may have been overtaken.
	Patience time.Duration
	// Under lanes: auto, lanes split when one has been behind for SplitAfter, up to
	// MostLanes. They merge when fewer would have done for MergeAfter.
	SplitAfter, MergeAfter time.Duration
	MostLanes              int
	// MoveBytes is how much stored state one handover takes to another number of lanes.
	// The stack then runs for MoveEvery, before the next step.
	MoveBytes int
	MoveEvery time.Duration
}

// DefaultTuning suits AWS. A head of 1 KB, with its keys, is one write unit. A
// write that is refused costs five times the read that trust saves. A blob of any size
// costs what it does to write and delete a piece of 5 KB.
var DefaultTuning = Tuning{
	Shape:       tree.DefaultShape,
	CacheBytes:  96 << 20,
	HeadBytes:   900,
	StepBytes:   8 << 20,
	PacketBytes: 512 << 10,
	OutboxBytes: 5 << 10,
	SendChunk:   500,
	TrustAfter:  16,
	TidyAfter:   time.Hour,
	Remember:    15 * 24 * time.Hour,
	Patience:    10 * time.Minute,
	SplitAfter:  5 * time.Second,
	MergeAfter:  5 * time.Minute,
	MostLanes:   pipeline.MaxAutoLanes,
	MoveBytes:   4 << 20,
	MoveEvery:   time.Minute,
}

// Report is what one lane did in one invocation. It holds no event's contents.
type Report struct {
	Lane ID
	// Events were applied, and Repeats recognised. All counts are of committed work.
	Events, Repeats, Results, DeadLetters int
	Commits, Conflicts                    int
	// Gaps are the senders whose packets were parked.
	Gaps []Gap
	// Stopped, if set, says why the lane only stores what it is sent.
	Stopped string
	Err     error
	// Stuck says that trying again may not help: there is a gap, or the lane's
	// state or packets cannot be used by this pipeline or this build.
	Stuck bool
}

// Runtime serves the lanes of one pipeline. There is one for each execution
// environment, and it is not for concurrent use.
type Runtime struct {
	Config
	*warm
	// plan is the fingerprint of the pipeline's stages.
	plan uint64
	// spans are those that its Pipeline is planned for.
	spans   spans
	preview *preview
	// sinks is indexed by Actor.Index.
	sinks []sink
}

// warm is what an execution environment keeps between invocations.
type warm struct {
	// byLanes holds the runtimes that share it: under lanes: auto, one for each number of lanes that it has met.
	byLanes map[int]*Runtime
	// moving is the one for the latest spans, and file the pipeline as it was loaded.
	moving  *Runtime
	file    *pipeline.Pipeline
	workers stage.Workers
	// lastGroup is the message group of an ordered input's latest event.
	lastGroup string

	// roster is the last one read, at rosterRead.
	roster     *roster
	rosterRead time.Time
	cache      *tree.Cache
	memos      map[ID]*memo

	// unwritten says that this runtime's last round failed to write the timekeeper's item.
	// Retry is when the round is due that it has asked for meanwhile, whatever that item says.
	unwritten bool
	retry     int64
}

// New returns a runtime with nothing cached.
func New(config Config) *Runtime {
	if config.Tuning == (Tuning{}) {
		config.Tuning = DefaultTuning
	}
	r := &Runtime{Config: config, plan: config.Pipeline.Fingerprint(), sinks: sinksOf(config.Pipeline)}
	r.warm = &warm{
		byLanes: map[int]*Runtime{config.Pipeline.Lanes: r},
		file:    config.Pipeline,
		workers: make(stage.Workers, len(config.Pipeline.Actors)),
		cache:   tree.NewCache(config.Tuning.CacheBytes),
		memos:   map[ID]*memo{},
	}
	return r
}

func (r *Runtime) now() int64 { return r.Clock().UnixMilli() }

func (r *Runtime) observe(report Report) {
	if r.Observe != nil {
		report.Stuck = len(report.Gaps) > 0 || report.Stopped != "" || isStuck(report.Err)
		r.Observe(report)
	}
}

func unique(random io.Reader) uint64 {
	var b [8]byte
	if _, err := io.ReadFull(random, b[:]); err != nil {
		panic(fmt.Errorf("lane: no random bytes: %w", err))
	}
	return binary.BigEndian.Uint64(b[:])
}

// stuckError marks an error that trying again will not mend.
type stuckError struct{ error }

func stuck(err error) error { return stuckError{err} }

func (e stuckError) Unwrap() error { return e.error }

func isStuck(err error) bool {
	return errors.As(err, new(stuckError)) || errors.As(err, new(*tree.DamageError)) || errors.As(err, new(*codec.DamagedEntry))
}

func inLane(id ID, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("lane %s: %w", id, err)
}

// groupBy splits items by key, in the order in which the keys first appear.
func groupBy[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, item := range items {
		i, seen := index[key(item)]
		if !seen {
			i, groups = len(groups), append(groups, nil)
			index[key(item)] = i
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}
