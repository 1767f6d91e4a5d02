package lane

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/engine/codec"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/stage"
	"github.com/polyp-run/polyp/internal/engine/step"
)

// mode says what a session does with the lane's messages.
type mode int

const (
	// running gives them to the lane's actors, or sends them on if those are elsewhere.
	running mode = iota
	// storing puts them in the inbox. It needs to know nothing of the pipeline, and sends nothing.
	storing
	// moving takes them to their lanes under a new epoch.
	moving
)

// session is one attempt to work on one lane, and the driver of its stage. Any error
// ends it: all that it has not committed is thrown away.
type session struct {
	*visit
	*Volume
	mode   mode
	roster *roster
	// own is nil if no actor runs in this session.
	own   *pipeline.Stage
	stage *stage.Stage

	cursors cursors
	unsent  unsent
	// changed says that there is something to commit, beside what the Volume knows of.
	changed bool
	// replying is set while the session takes replies.
	replying bool
	// waited is the Place of the last parcel that was taken from the inbox.
	waited string
	// uncommitted moves into the report at each commit.
	uncommitted Report
	// others holds the lanes that have been read for their marks or positions.
	others map[ID]*Volume
	// beforeSave, if set, stores the position of the stretch in hand.
	beforeSave func()
	// keys counts the messages since the last commit. Queued is when the oldest events in hand began to wait, or 0.
	keys   map[string]int
	queued int64
}

// openSession reads the lane, and the roster too unless the cached one lets the lane run.
func (v *visit) openSession(mayAssume bool) (*session, error) {
	if own := v.stageOf(v.id); own != nil && !own.Direct && !own.ByPosition {
		v.memoOf(v.id).distrustIfBusy(v.Clock())
	}
	volume, err := v.recall(v.ctx, v.id, mayAssume && v.purpose == running)
	if err == nil && v.purpose == running {
		volume, err = v.awaitRivalsOutbox(volume)
	}
	if err != nil {
		return nil, err
	}
	if v.purpose != running {
		return v.newSession(volume, v.epoch, v.purpose), nil
	}
	// A command does not say for which epoch it is meant, and may come before the fence.
	seen, commanded := volume.head.Epoch, false
	for _, p := range v.packets {
		seen, commanded = max(seen, p.Epoch), commanded || p.Command != nil
	}
	roster := v.roster
	if roster == nil || roster.Epoch < seen || commanded || !v.under(roster).mayRun(roster, v.id) {
		if roster, err = v.readRoster(v.ctx); err != nil {
			return nil, err
		}
	}
	// A visit that has chosen its lane, or begun calls, under other lanes goes on as replaced code would.
	if !v.direct && v.dispatched == 0 {
		v.Runtime = v.under(roster)
	}
	switch {
	case roster.Epoch < volume.head.Epoch:
		return nil, stuck(fmt.Errorf("its head is of epoch %d, and the stack's roster only of %d", volume.head.Epoch, roster.Epoch))
	case roster.Epoch == 0:
		return nil, ErrPaused // nothing may be written that the release in force could not read
	case v.direct && (!v.takesEvents(roster) || v.stageOf(v.id).ByPosition && !v.takesStretches(roster)):
		return nil, v.whyPaused(roster)
	case v.direct && volume.head.Strikes != nil:
		return nil, ErrPaused // the events wait in the input's queue, in order
	case !v.mayRun(roster, v.id), v.direct && v.redelivered:
		// An input's batches come back in other company, so only the inbox can narrow down poison.
		return v.newSession(volume, roster, storing), nil
	}
	v.suspect = v.suspect || volume.head.Strikes != nil
	return v.newSession(volume, roster, running), nil
}

// awaitRivalsOutbox gives another writer of a direct stage the time to finish
// sending. Otherwise both would send its results, with no fault.
func (v *visit) awaitRivalsOutbox(volume *Volume) (_ *Volume, err error) {
	const firstPause, longestPause, patience = 20 * time.Millisecond, 500 * time.Millisecond, 10 * time.Second
	if own := v.stageOf(v.id); own == nil || !own.Direct && !own.ByPosition || v.redelivered || v.Scheduler == nil {
		return volume, nil
	}
	for pause, waited := firstPause, time.Duration(0); err == nil && volume.head.Outbox != nil && waited < patience; {
		v.raced = true
		v.Scheduler.Wait(pause)
		pause, waited = min(2*pause, longestPause), waited+pause
		volume, err = v.recall(v.ctx, v.id, false)
	}
	return volume, err
}

func (v *visit) newSession(volume *Volume, roster *roster, m mode) *session {
	s := &session{visit: v, Volume: volume, mode: m, roster: roster, cursors: cursors{}, others: map[ID]*Volume{}}
	if s.head.Epoch < roster.Epoch {
		s.head.Epoch, s.head.Paused = roster.Epoch, s.exists() || m != running
		s.head.Meter, s.head.Behind, s.head.Shortfall = meter{}, nil, nil
	}
	config := stage.Config{
		Pipeline: v.Pipeline, Workers: v.workers, Driver: s, Detour: roster.detour, Renames: roster.Renames,
		Storage: volume, Namesake: v.id.Stage, Budget: v.Tuning.StepBytes,
	}
	if m == running {
		if s.own = v.stageOf(v.id); s.own != nil {
			config.Actors, s.metered, s.keys = s.own.Actors, true, map[string]int{}
			v.recallEditions(roster, s.own)
		}
		if s.head.Paused {
			s.head.TidyOwed = cmp.Or(s.head.TidyOwed, s.head.TidyAt) // or frequent handovers would put it off for ever
			s.head.Paused, s.head.Armed, s.head.TidyAt, s.head.Clock.Due, s.changed = false, 0, 0, stage.DueUnknown, true
			// What would have told of a fault, by coming again, may have gone to another lane.
			s.needSweep()
		}
	}
	s.restartClocks()
	if s.stage = stage.New(config, s.head.Progress); m != running {
		s.stage.Jump(v.now())
	}
	return s
}

// work runs all that is due: deferred messages, replies, the inbox, timers and then
// packets. After errCallsFirst it returns what is left of the packets.
func (s *session) work(now int64, answers []stage.Answer, packets []*packet) (left []*packet, err error) {
	if err := s.stage.Resume(); err != nil {
		return nil, err
	}
	if err := s.stage.Requeue(); err != nil {
		return nil, err
	}
	if s.head.Waiting > 0 {
		// The results of overdue timers must not overtake older ones that wait in the inbox.
		s.stage.Jump(now)
	} else if err := s.stage.Advance(now); err != nil {
		return nil, err
	}
	s.replying = true
	for _, answer := range answers {
		s.poke()
		if err := s.stage.Reply(answer); err != nil {
			return nil, err
		}
	}
	s.replying = false
	if err := s.emptyInbox(); err != nil {
		return packets, err
	}
	if err := s.stage.Advance(now); err != nil {
		return nil, err
	}
	for i, p := range packets {
		if rest, err := s.take(p); err != nil {
			return slices.Concat([]*packet{rest}, packets[i+1:]), err
		}
	}
	return nil, nil
}

// Before implements stage.Driver, as do the methods down to Show.
func (s *session) Before(unit stage.Unit) (stage.Terms, error) { return s.strike(unit) }

// After commits when the budget or the time is spent, and after each unit that had a strike.
func (s *session) After() error {
	s.changed = true
	// The replies in hand are taken even so, or their calls would be made again.
	late := s.limit.passed() && !s.replying
	if alone := s.survived(); !alone && !s.stage.Full() && !late {
		return nil
	}
	if err := s.commit(); err != nil || !late {
		return err
	}
	return ErrOutOfTime
}

func (s *session) Takes(to *pipeline.Actor, m *step.Message) bool {
	takes := s.own != nil && s.own.Has(to) && (!to.Host || !to.Grouped || s.own.ByPosition && !to.Stateful() || Of(s.own, m.Key) == s.id)
	if takes && to.Host && m.Event != nil && (m.Key != "" || to.Stateful()) {
		s.keys[m.Key]++
	}
	return takes
}

func (s *session) Forward(to *pipeline.Actor, m *step.Message) {
	if lane, wanted := s.place(to, m, uint64(s.id.Number)); wanted {
		s.send(lane, parcel{Actor: to.Name, Message: new(*m)})
	}
}

func (s *session) Output(to *pipeline.Actor, m *step.Message) {
	result := envelope{Kind: OutputQueue, Queue: to.Name, Group: groupOf(m.Key), Body: m.Event, Due: s.stage.Now()}
	switch sink := s.sinks[to.Index]; {
	case sink.files != nil && m.Stamp.Timed():
		s.file(to, m, m.Stamp.Time)
	case sink.files != nil:
		s.file(to, m, s.stage.Now())
	case sink.keepsNewest && m.Stamp.Timed():
		result.Stamp = m.Stamp.Key()
		fallthrough
	default:
		s.unsent.results = append(s.unsent.results, result)
	}
	s.uncommitted.Results++
}

func (s *session) SetAside(letter step.DeadLetter) {
	s.head.Letters++
	s.head.Dead++
	s.uncommitted.DeadLetters++
	s.Put(codec.Numbered(letterPrefix, s.head.Letters), codec.Encode(&letter))
}

// Ask answers nothing at once, since a call is made only after it is committed.
func (s *session) Ask(call *stage.Call) *stage.Answer {
	call.Identify(s.callID(call))
	return nil
}

func (s *session) Show(actor *pipeline.Actor, key string) (state core.Event, err error) {
	err = s.inspectKeys(s.ctx, Of(actor.Stage, key), actor, func(l *step.Lane) { state = l.Show(key) })
	return state, err
}

// commit makes all that the session has done durable, and then sends its results.
func (s *session) commit() error {
	if !s.changed && !s.Changed() {
		return nil
	}
	if s.mode == running {
		s.scheduleTidy()
	}
	return s.commitAsIs()
}

// errAssumed restarts a session that had nothing to write, and so could not find
// out whether its remembered head was stale.
var errAssumed = errors.New("the lane's head has to be read")

// confirm is the commit after which input may be acknowledged.
func (s *session) confirm() error {
	if err := s.commit(); err != nil {
		return err
	}
	if s.assumed {
		return errAssumed
	}
	s.tally()
	return nil
}

func (s *session) commitAsIs() error {
	if err := s.storeFiled(); err != nil {
		return err
	}
	if s.saveStage(); s.mode == running {
		s.arm(min(s.head.Clock.Due, s.nextRoll()))
	}
	if s.metered {
		s.measure()
		s.watchLag()
	}
	envelopes, err := s.packOutbox()
	if err != nil {
		return err
	}
	if err := s.save(); err != nil {
		return err
	}
	s.report.Commits++
	if s.tally(); len(envelopes) > 0 {
		if err := s.sendOutbox(envelopes, s.Tuning.SendChunk); err != nil {
			return err
		}
	}
	return s.pieces.deleteReleased()
}

// saveStage leaves the clock alone unless the lane's actors are here to tell it.
func (s *session) saveStage() {
	clock := s.head.Clock
	if s.head.Progress = s.stage.Save(); s.mode != running {
		s.head.Clock = clock
	}
}

// save writes the head, and leaves its outbox as it is.
func (s *session) save() error {
	if err := s.storeFiled(); err != nil {
		return err
	}
	if s.beforeSave != nil {
		s.beforeSave()
	}
	if s.head.Outbox == nil && len(s.unsent.parcels) == 0 {
		s.stage.Confirm()
	}
	s.saveStage()
	if s.cursors.save(s.Volume); s.metered {
		s.measureTime()
	}
	s.changed = false
	return s.write()
}

func (s *session) tally() {
	s.report.Events += s.uncommitted.Events
	s.report.Repeats += s.uncommitted.Repeats
	s.report.Results += s.uncommitted.Results
	s.report.DeadLetters += s.uncommitted.DeadLetters
	s.uncommitted = Report{}
}
