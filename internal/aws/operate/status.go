package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/smithy-go"
	"golang.org/x/sync/errgroup"

	"github.com/polyp-run/polyp/infra"
	"github.com/polyp-run/polyp/internal/aws/remote"
	"github.com/polyp-run/polyp/internal/aws/stack"
	"github.com/polyp-run/polyp/internal/engine/lane"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/step"
)

// atOnce bounds the calls that a command has in flight.
const atOnce = 8

// Status is a whole stack, in figures.
type Status struct {
	Stack string `json:"stack"`
	// Deploying says that the lanes are being handed over to a new deployment, and run no actor meanwhile.
	Deploying bool `json:"deploying,omitempty"`
	// Moving says that keys have further steps to take to another number of lanes. Actors run between those.
	Moving bool `json:"moving,omitempty"`
	// Paused says that the stack waits for polyp resume or polyp import.
	Paused bool `json:"paused,omitempty"`
	// Actors are upstream first, followed by removed ones that have left something.
	Actors []ActorStatus `json:"actors"`
	// Lanes are those of the plan in force, stage by stage. Scaling is nil unless the stack chooses their number.
	Lanes   []LaneLoad `json:"lanes"`
	Scaling *Scaling   `json:"scaling,omitempty"`
	// Undelivered counts the messages on which SQS has given up, by queue.
	Undelivered map[string]int `json:"undelivered"`
}

// Holdings is what an actor holds, in a stack or a state folder. What cannot be known is nil.
type Holdings struct {
	Name string `json:"name"`
	Type string `json:"type,omitempty"`
	// Keys and Held count keys with state, and the events that wait on their ports, in the actor or for its clock.
	Keys *int `json:"keys,omitempty"`
	Held *int `json:"held,omitempty"`
	// NextTimer is in epoch milliseconds, on the actor's Clock if it has one.
	NextTimer *int64          `json:"nextTimer,omitempty"`
	Clock     *step.ClockView `json:"clock,omitempty"`
}

// ActorStatus sums up an actor's lanes. What cannot be known is nil. What belongs to a
// whole stage, such as its calls and its gaps, stands with the actor whose name the stage has.
type ActorStatus struct {
	Holdings
	// Queued counts the messages in an input's or an output's own queue.
	Queued *int `json:"queued,omitempty"`
	// Backlog counts the packets in the queue that all actors of the type share.
	Backlog     *int `json:"backlog,omitempty"`
	DeadLetters int  `json:"deadLetters"`
	// Waiting counts the events that its stage has stored while it was stopped, and not yet applied.
	Waiting int `json:"waiting,omitempty"`
	// Calls counts the outside calls that wait to be made.
	Calls int `json:"calls"`
	// Filed counts the results that wait for their files to be written to a bucket.
	Filed int `json:"filed,omitempty"`
	// Sending counts the lanes with results that are committed and not known to be sent.
	Sending int        `json:"sending"`
	Gaps    []lane.Gap `json:"gaps,omitempty"`
	// Stuck says why the actor, or some of its lanes, cannot go on.
	Stuck []string `json:"stuck,omitempty"`
	// Stops names the other actors that cannot run while a deploy has stopped this one.
	Stops []string `json:"stops,omitempty"`
	// Removed says that the pipeline no longer has the actor.
	Removed bool `json:"removed,omitempty"`
}

// laneStatus is one lane's status, or why that cannot be read.
type laneStatus struct {
	lane.Status
	id     lane.ID
	damage error
	// dead counts its letters by the actor that they were meant for.
	dead map[string]int
}

// Status reads every lane's counters, and asks about every queue.
func (s *Stack) Status(ctx context.Context) (Status, error) {
	settled, err := s.Runtime().HandedOver(ctx)
	if err != nil {
		return Status{}, err
	}
	lanes, err := s.readAllLanes(ctx)
	if err != nil {
		return Status{}, err
	}
	status := Status{Stack: s.Environment.Stack, Actors: s.sumUp(lanes), Lanes: loadsOf(lanes), Undelivered: map[string]int{}}
	if status.Scaling, err = s.scaling(ctx); err != nil {
		return Status{}, err
	}
	if status.Paused, err = s.Runtime().Paused(ctx); err != nil {
		return Status{}, err
	}
	if status.Moving, err = s.Runtime().Moving(ctx); err != nil {
		return Status{}, err
	}
	status.Deploying = !settled && !status.Paused && (status.Scaling == nil || !status.Scaling.Resizing)
	for _, fifo := range []bool{false, true} {
		name := stack.DeadQueueName(status.Stack, fifo)
		if status.Undelivered[name], err = infra.Backlog(ctx, s.account.SQS, s.Environment.QueueURL(stack.Queue{Existing: name})); err != nil {
			return Status{}, err
		}
	}
	if err := s.addClocks(ctx, status.Actors, lanes); err != nil {
		return Status{}, err
	}
	return status, s.addBacklogs(ctx, status.Actors)
}

func (s *Stack) readAllLanes(ctx context.Context) ([]laneStatus, error) {
	ids, err := s.Runtime().Lanes(ctx)
	if err != nil {
		return nil, err
	}
	return s.readLanes(ctx, ids)
}

func (s *Stack) readLanes(ctx context.Context, ids []lane.ID) ([]laneStatus, error) {
	config := s.Config
	if s.Foreign != nil {
		config.Pipeline = &pipeline.Pipeline{} // with no actor, no state is interpreted
	}
	// A runtime runs its actors' Init, and serves one caller at a time.
	runtimes := make(chan *lane.Runtime, atOnce)
	for range atOnce {
		runtimes <- config.Runtime()
	}
	lanes := make([]laneStatus, len(ids))
	readers, ctx := errgroup.WithContext(ctx)
	for i, id := range ids {
		runtime := <-runtimes
		readers.Go(func() (err error) {
			defer func() { runtimes <- runtime }()
			lanes[i], err = readLane(ctx, runtime, id)
			return err
		})
	}
	return lanes, readers.Wait()
}

// maxSorted is the most dead letters of a lane that are read to learn whose they
// are. More are counted for the stage's namesake.
const maxSorted = 10_000

func readLane(ctx context.Context, runtime *lane.Runtime, id lane.ID) (l laneStatus, err error) {
	l.id, l.dead = id, map[string]int{}
	l.Status, err = runtime.Status(ctx, id)
	if l.DeadLetters > maxSorted {
		l.dead[id.Stage] = l.DeadLetters
	} else if err == nil && l.DeadLetters > 0 {
		var letters []lane.Letter
		letters, err = runtime.DeadLetters(ctx, id)
		for _, letter := range letters {
			l.dead[letter.Actor]++
		}
	}
	if err != nil && ctx.Err() == nil && !errors.As(err, new(*smithy.OperationError)) {
		return laneStatus{id: id, damage: err}, nil
	}
	return l, err
}

func (s *Stack) sumUp(lanes []laneStatus) (actors []ActorStatus) {
	for _, actor := range s.Pipeline.Actors {
		actors = append(actors, s.blankStatus(actor.Name))
	}
	named := func(name string) *ActorStatus {
		i := slices.IndexFunc(actors, func(a ActorStatus) bool { return a.Name == name })
		if i < 0 {
			i, actors = len(actors), append(actors, s.blankStatus(name))
		}
		return &actors[i]
	}
	for _, l := range lanes {
		if s.Pipeline.Actor(l.id.Stage) != nil || l.damage != nil || len(l.Gaps)+l.Waiting+l.Filed > 0 {
			named(l.id.Stage).addLane(l)
		}
		for _, name := range l.Removed {
			named(name)
		}
		for _, name := range slices.Sorted(maps.Keys(l.Stopped)) {
			if a, why := named(name), l.Stopped[name]; !slices.Contains(a.Stuck, why) {
				a.Stuck, a.Keys, a.Held = append(a.Stuck, why), nil, nil
				a.Stops = s.stoppedWith(name)
			}
		}
		for name, census := range l.Actors {
			named(name).AddKeys(census)
		}
		for _, name := range slices.Sorted(maps.Keys(l.dead)) {
			named(name).DeadLetters += l.dead[name]
		}
	}
	return actors
}

// stoppedWith lists the other actors of a stopped one's stage, and of the stages that collect from it.
func (s *Stack) stoppedWith(name string) (others []string) {
	needs := func(a *pipeline.Actor) bool {
		return a.Name == name || slices.ContainsFunc(a.Collect, func(c pipeline.Collect) bool { return c.From.Name == name })
	}
	for _, stage := range s.Pipeline.Stages {
		if !slices.ContainsFunc(stage.Actors, needs) {
			continue
		}
		for _, a := range stage.Actors {
			// An entry goes on taking events, which the stage stores.
			if a.Name != name && !a.IsEntry() && !slices.Contains(others, a.Name) {
				others = append(others, a.Name)
			}
		}
	}
	return others
}

func (s *Stack) blankStatus(name string) ActorStatus {
	actor := s.Pipeline.Actor(name)
	if actor == nil {
		return ActorStatus{Holdings: Holdings{Name: name}, Removed: true}
	}
	status := ActorStatus{Holdings: Holdings{Name: name, Type: actor.Type.Name}}
	if actor.Stateful() && s.Foreign == nil {
		status.Keys, status.Held = new(0), new(0)
	}
	return status
}

func (a *ActorStatus) addLane(l laneStatus) {
	if l.damage != nil {
		a.Stuck = append(a.Stuck, l.damage.Error())
		return
	}
	if l.Unsent {
		a.Sending++
	}
	a.Filed += l.Filed
	a.Calls, a.Waiting, a.Gaps = a.Calls+l.Calls, a.Waiting+l.Waiting, append(a.Gaps, l.Gaps...)
}

// AddKeys counts a lane's keys in, unless Keys is nil.
func (a *Holdings) AddKeys(census step.Census) {
	if a.Keys == nil {
		return
	}
	*a.Keys += census.Keys
	for _, count := range census.Held {
		*a.Held += count
	}
	if census.Due != step.Never && (a.NextTimer == nil || census.Due < *a.NextTimer) {
		a.NextTimer = &census.Due
	}
}

func (s *Stack) addBacklogs(ctx context.Context, actors []ActorStatus) error {
	counts := map[lane.Address]*int{}
	askers, ctx := errgroup.WithContext(ctx)
	askers.SetLimit(atOnce)
	for _, q := range s.Resources.Queues {
		if q.Address.Kind == lane.TimerQueue || !s.hasQueue(q) {
			continue
		}
		count := new(0)
		counts[q.Address] = count
		askers.Go(func() (err error) {
			*count, err = s.Backlog(ctx, q.Address)
			if q.Existing != "" && ctx.Err() == nil && err != nil {
				*count, err = -1, nil // another team's queue need not be open to this operator
			}
			return err
		})
	}
	if err := askers.Wait(); err != nil {
		return fmt.Errorf("counting the backlog: %w", err)
	}
	maps.DeleteFunc(counts, func(_ lane.Address, count *int) bool { return *count < 0 })
	for i, actor := range s.Pipeline.Actors {
		actors[i].Queued = cmp.Or(counts[remote.InputOf(actor)], counts[remote.OutputOf(actor)])
		if actor.Host {
			actors[i].Backlog = counts[remote.QueueOf(actor)]
		}
	}
	return nil
}

// hasQueue is false for a sink, and for an output's topic unless that is a stand-in with a queue behind it.
func (s *Stack) hasQueue(q stack.Queue) bool {
	return q.Sink == nil && (!q.IsTopic() || s.Environment.Emulated)
}
