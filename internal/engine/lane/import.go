package lane

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/engine/codec"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/stage"
	"github.com/polyp-run/polyp/internal/engine/step"
)

// An import pauses the stack, and builds a new tree for each lane beside the one that it has.
// No head names those pieces, so until one request makes the stack adopt them all, nothing
// has changed. A paused lane sweeps nothing away. See adopt.go for the stack's part.

// ErrImported says that the stack's last import was of this very state.
var ErrImported = errors.New("the stack has already imported this folder")

// OccupiedError says that an import would destroy something.
type OccupiedError struct{ Holds string }

func (e *OccupiedError) Error() string { return "the stack holds " + e.Holds }

// InterruptedError is one after which the stack may be paused. It has all of its own state, or all of the folder's.
type InterruptedError struct{ error }

func (e InterruptedError) Unwrap() error { return e.error }

// Import gives the stack a folder's state in place of all that it has, and lets it run. Unless
// replace is set, it refuses a stack that has any.
func (r *Runtime) Import(ctx context.Context, await Await, from *Folder, replace bool) (Moved, error) {
	im := &importer{Runtime: r, ctx: ctx, folder: from}
	if _, err := codec.Read(from.stackPart(), keepsakeKey, &im.kept); err != nil {
		return Moved{}, err
	}
	before, err := r.readRoster(ctx)
	if err == nil {
		err = r.CheckWritable(ctx)
	}
	if err == nil {
		err = im.check(before, replace)
	}
	if err != nil {
		return Moved{}, err
	}
	if im.roster, err = r.pause(ctx, await); err != nil {
		return Moved{}, InterruptedError{err}
	}
	// The stack may have run since the first look, even with the state of an earlier try.
	if refusal := im.check(im.roster, replace); refusal != nil {
		if !before.Paused || im.roster.Imported != before.Imported {
			if err := r.Resume(ctx, await); err != nil {
				return Moved{}, InterruptedError{err}
			}
		}
		return Moved{}, refusal
	}
	if err := im.deliver(await); err != nil {
		return Moved{}, InterruptedError{err}
	}
	return im.Moved, nil
}

func (im *importer) deliver(await Await) error {
	if err := im.build(); err != nil {
		return err
	}
	after, err := im.ask(im.ctx, await, request{Kind: importRequest, Import: &im.incoming}, func(ro *roster) bool {
		return ro.Imported != im.ID || ro.running() || ro.resting()
	})
	if err == nil && after.Imported != im.ID {
		err = errors.New("the stack was deployed or resumed meanwhile, so nothing was imported")
	}
	return err
}

// importer builds the lanes' new trees. It puts keys in their own lanes. Messages, calls and
// files go to any, since the handover that follows takes them on.
type importer struct {
	copier
	*Runtime
	incoming
	ctx    context.Context
	roster *roster
	folder *Folder
	kept   keepsake
	// renamed holds the names that the stack's pipeline gives anew, and holders the actors whose keys it takes.
	renamed pipeline.Renames
	holders []holder
	drafts  map[ID]*Volume
}

// holder is one of a folder's actors, under its name in the stack.
type holder struct {
	name   string
	layout pipeline.Facts
	keys   stage.Part
}

// check refuses a folder that does not fit, and a stack that is not free to take it.
func (im *importer) check(ro *roster, replace bool) error {
	im.Runtime, im.holders = im.under(ro), nil
	for _, s := range im.Pipeline.Stages {
		if e := ro.Stages[s.Name]; e == nil || e.Lanes != s.Lanes {
			return errors.New("the stack is being deployed; import when that is done")
		}
	}
	im.renamed = im.Pipeline.Renamings(im.folder.Renames, func(name string) bool { return im.folder.Layouts[name] != nil })
	for _, name := range slices.Sorted(maps.Keys(im.folder.Layouts)) {
		if err := im.admitActor(name, im.folder.Layouts[name], false); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(im.kept.Removed)) {
		if err := im.admitActor(name, im.kept.Removed[name], true); err != nil {
			return err
		}
	}
	switch {
	case replace:
		return nil
	case ro.ImportedFrom == im.folder.Volume.stored.Token:
		return ErrImported
	}
	return im.checkEmpty(ro)
}

// originCounter is a built-in actor whose state, on arrival time, may count from [core.Context.Origin].
type originCounter interface{ CountsFromOrigin() bool }

// admitActor goes by the rules of a deployment, and refuses where one would stop the actor or leave its state behind.
func (im *importer) admitActor(name string, layout pipeline.Facts, removed bool) error {
	h := holder{name: im.renamed.Of(name), layout: layout, keys: im.folder.keysOf(name, removed)}
	holds, err := step.HoldsKeys(h.keys)
	if !holds || slices.ContainsFunc(im.holders, func(other holder) bool { return other.name == h.name }) {
		return err // a local run has begun anew with a removed actor, or there is nothing to take
	}
	actor := im.Pipeline.Actor(h.name)
	if _, why := im.Pipeline.Inherit(actor, layout); why != "" && (actor != nil || !removed) {
		if holds, err := step.HoldsEvents(h.keys, im.Pipeline.ActorOf(layout)); !holds {
			return err
		}
		return fmt.Errorf("the folder does not fit the stack's pipeline: actor %s holds state, and %s; deploy the pipeline that made the folder", name, why)
	}
	if actor != nil && !actor.Timed && im.folder.Origin != 0 {
		// A stack's origin is 0, so it would date these in 1970.
		if counter, is := actor.New().(originCounter); is && counter.CountsFromOrigin() {
			return fmt.Errorf("actor %s has open windows on arrival time, which count from the folder's first run, where a stack's keep to the clock; "+
				"close them with polyp drain --state, or give the source a timestamp", name)
		}
	}
	im.holders = append(im.holders, h)
	return nil
}

func (im *importer) checkEmpty(ro *roster) error {
	var held []string
	note := func(found bool, what string) {
		if found && !slices.Contains(held, what) {
			held = append(held, what)
		}
	}
	for _, id := range ro.lanes() {
		err := im.inspect(im.ctx, id, func(v *Volume) error {
			for _, name := range slices.Sorted(maps.Keys(ro.Actors)) {
				holds, err := ro.holds(v, id, name, step.HoldsKeys)
				if note(holds, "state of actor "+name); err != nil {
					return err
				}
			}
			note(v.head.Waiting > 0 || v.head.Calls() > 0 || !v.head.emptied(), "messages that wait")
			note(v.head.Dead > 0, "dead letters")
			return v.Scan(markPrefix, codec.After(positionPrefix), func(string, []byte) bool {
				note(true, "a record of the events that it has taken")
				return false
			})
		})
		if note(isStuck(err), "a damaged lane"); err != nil && !isStuck(err) {
			return err
		}
	}
	if len(held) == 0 {
		return nil
	}
	slices.Sort(held)
	return &OccupiedError{strings.Join(held, ", ")}
}

func (im *importer) build() error {
	im.copier, im.drafts = copier{commit: im.commitDrafts, budget: im.Tuning.StepBytes}, map[ID]*Volume{}
	im.incoming = incoming{
		adoption: adoption{ID: unique(im.Random), Drafted: map[string]int{}, Latest: map[string]int64{}},
		From:     im.folder.Volume.stored.Token, Epoch: im.roster.Epoch,
		Shapes: map[string]shape{}, Floors: map[string]int64{}, Sightings: im.kept.Sightings, V1: im.kept.V1,
	}
	im.Renames = im.folder.Renames.Then(im.renamed, im.Pipeline)
	for name, clock := range im.folder.Progress.Clocks {
		if actor := im.Pipeline.Actor(im.renamed.Of(name)); actor != nil && actor.HasClock() {
			if im.Floors[actor.Name] = clock.Now; actor.Timing != nil && clock.Latest != step.Unset {
				im.Latest[actor.Name] = clock.Latest
			}
		}
	}
	for _, id := range im.roster.lanes() {
		if _, err := im.draftOf(id); err != nil {
			return err
		}
	}
	for _, copyPart := range []func() error{im.copyActors, im.copyMarks, im.copyPositions, im.copyLetters, im.copyWork, im.copyFiles} {
		if err := copyPart(); err != nil || im.err != nil {
			return cmp.Or(im.err, err)
		}
	}
	var heads []Piece
	for i, id := range im.lanes() {
		draft := im.drafts[id]
		if err := draft.commitDraft(); err != nil {
			return inLane(id, err)
		}
		heads = append(heads, Piece{Name: im.headName(i), Data: draft.stored.Data})
	}
	return im.Store.Put(im.ctx, draftsName, heads)
}

// headless is a store that keeps a draft's pieces, and leaves its lane's head alone.
type headless struct{ Store }

func (headless) Swap(context.Context, string, string, Head) error { return nil }

// draftOf returns a lane's new volume. Its versions go on from the lane's own, so that no
// sweep that began before the pause takes its pieces for old ones.
func (im *importer) draftOf(id ID) (*Volume, error) {
	if draft := im.drafts[id]; draft != nil {
		return draft, nil
	}
	own, err := im.readHead(im.ctx, id)
	if err != nil && !isStuck(err) {
		return nil, err
	}
	h := head{Version: own.Version, Incarnation: im.incarnationOf(id)}
	h.Clock.Now, h.Clock.Due = im.folder.Progress.Clock.Now, step.Never
	config := Config{Store: headless{im.Store}, Random: im.Random, Tuning: im.Tuning}
	im.drafts[id], err = openVolume(im.ctx, &config, im.cache.Sibling(), id.String(), Head{Token: draftsName, Data: codec.Seal(&h)})
	im.Drafted[id.Stage] = max(im.Drafted[id.Stage], id.Number+1)
	return im.drafts[id], err
}

func (im *importer) commitDrafts() error {
	for _, id := range im.lanes() {
		if draft := im.drafts[id]; draft.Changed() {
			if err := cmp.Or(im.ctx.Err(), draft.commitDraft()); err != nil {
				return inLane(id, err)
			}
		}
	}
	return nil
}

func (v *Volume) commitDraft() error {
	if err := v.write(); err != nil {
		return err
	}
	return v.pieces.deleteReleased()
}

// firstStage is the place of what has none of its own.
func (im *importer) firstStage() *pipeline.Stage { return im.Pipeline.Stages[0] }

func (im *importer) copyActors() error {
	im.NoV1Spellings = true
	for _, h := range im.holders {
		to := im.firstStage()
		if actor := im.Pipeline.Actor(h.name); actor != nil {
			to = actor.Stage
		}
		im.Shapes[h.name] = shape{Layout: h.layout, Stage: to.Name, Lanes: to.Lanes, Spans: to.Spans}
		respelt, err := step.HoldsV1Spellings(h.keys, func() bool { return false })
		if im.NoV1Spellings = im.NoV1Spellings && !respelt; err != nil {
			return err
		}
		_, err = im.copyKeys(h.keys, func(key string) stage.Part { return stage.PartOf(im.drafts[Of(to, key)], to.Name, h.name) })
		if err != nil {
			return err
		}
	}
	return nil
}

// copyMarks deals them out in runs. A mark does not tell its event's home, which looks
// for it as it would in the lanes of an earlier epoch.
func (im *importer) copyMarks() error {
	const run = 1 << 12
	to := im.firstStage()
	return im.folder.stackPart().Scan(markPrefix, codec.After(markPrefix), func(key string, _ []byte) bool {
		im.drafts[ID{to.Name, im.EventIDs / run % to.Lanes}].Put(key, nil)
		im.EventIDs++
		return im.spend(len(key))
	})
}

// copyPositions uses each input's first lane, where a partition's own lane will look as after a change of lanes.
func (im *importer) copyPositions() (failed error) {
	err := codec.Each(im.folder.stackPart(), positionPrefix, codec.After(positionPrefix), func(key string, at position) bool {
		input, key, _ := strings.Cut(key[len(positionPrefix):], "\x00")
		var draft *Volume
		if draft, failed = im.draftOf(ID{input, 0}); failed != nil {
			return false
		}
		if !slices.Contains(im.Positioned, input) {
			im.Positioned = append(im.Positioned, input)
		}
		if at.Epoch = im.Epoch; at.Expires != 0 {
			draft.head.PositionsExpire = min(cmp.Or(draft.head.PositionsExpire, at.Expires), at.Expires)
		}
		data := codec.Encode(&at)
		draft.Put(key, data)
		im.Positions++
		return im.spend(len(key) + len(data))
	})
	return cmp.Or(failed, err)
}

func (im *importer) copyLetters() error {
	return codec.Each(im.folder.Volume, letterPrefix, codec.After(letterPrefix), func(_ string, letter step.DeadLetter) bool {
		to := im.firstStage()
		if actor := im.Pipeline.Actor(im.Renames.Of(letter.Actor)); actor != nil {
			to = im.Pipeline.StageFor(actor, im.Renames.Link(letter.Link))
		}
		draft, data := im.drafts[ID{to.Name, 0}], codec.Encode(&letter)
		draft.head.Letters++
		draft.head.Dead++
		draft.Put(codec.Numbered(letterPrefix, draft.head.Letters), data)
		im.Moved.DeadLetters++
		return im.spend(len(data))
	})
}

// copyWork puts all messages and calls in one lane, which keeps their order.
func (im *importer) copyWork() error {
	draft := im.drafts[ID{im.firstStage().Name, 0}]
	store := func(d stage.Delivery) bool {
		p := parcel{Actor: d.Actor, Message: d.Message}
		draft.Put(inboxPrefix+inboxOrder(0, 0, "", draft.head.Stored), codec.Encode(&p))
		draft.head.Stored++
		draft.head.Waiting++
		im.Messages++
		return im.spend(p.weight())
	}
	for _, d := range im.folder.Results {
		store(d)
	}
	if err := im.folder.Progress.EachMessage(im.folder.Volume, store); err != nil {
		return err
	}
	return stage.EachCall(im.folder.Volume, func(call *stage.Call) bool {
		draft.head.AddCall(draft, call)
		im.Calls++
		return im.spend(parcel{Call: call}.weight())
	})
}

// copyFiles keeps their names, so one that the run had written is only written again.
func (im *importer) copyFiles() error {
	draft := im.drafts[ID{im.firstStage().Name, 0}]
	return im.folder.Files(func(unwritten UnwrittenFile) error {
		f := file{Output: unwritten.Output, Prefix: unwritten.Prefix, Name: unwritten.Name, Form: unwritten.Form, Number: draft.head.Files, Due: 1}
		draft.head.Files++
		draft.head.FilesDue = f.Due
		draft.Put(f.dueKey(), codec.Encode(&f))
		return unwritten.Results(func(result core.Event) error {
			draft.Put(codec.Numbered(linesOf(f.Number), f.Results), result)
			f.Results++
			draft.head.Filed++
			im.Messages++
			im.spend(len(result))
			return im.err
		})
	})
}
