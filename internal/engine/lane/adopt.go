package lane

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/polyp-run/polyp/internal/engine/codec"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
)

// One write of the roster makes an import happen. It begins an epoch, whose handover first gives
// each lane its new head, and then treats the state as that of an earlier deployment.

// draftsName is that under which the new heads wait, as pieces. No lane can have it.
const draftsName = "#import"

// adoption is what a handover has to know of an import.
type adoption struct {
	ID uint64 `cbor:"1,keyasint"`
	// Drafted counts, by stage, the lanes that have a new head.
	Drafted map[string]int `cbor:"2,keyasint"`
	// Latest is the greatest time that each timed source has seen.
	Latest map[string]int64 `cbor:"3,keyasint,omitempty"`
}

// incoming is an import whose trees are built.
type incoming struct {
	adoption
	// From stands for the folder's state. Epoch is the one in which the stack has been paused since the building began.
	From  string `cbor:"4,keyasint"`
	Epoch uint64 `cbor:"5,keyasint"`
	// Shapes describes the actors that have keys, and Positioned names the inputs that have positions.
	Shapes     map[string]shape `cbor:"6,keyasint,omitempty"`
	Positioned []string         `cbor:"7,keyasint,omitempty"`
	// The rest replaces the roster's own.
	Floors        map[string]int64 `cbor:"8,keyasint,omitempty"`
	Sightings     []sighting       `cbor:"9,keyasint,omitempty"`
	V1            *v1Roster        `cbor:"10,keyasint,omitempty"`
	Renames       pipeline.Renames `cbor:"11,keyasint,omitempty"`
	NoV1Spellings bool             `cbor:"12,keyasint,omitempty"`
}

func (a *adoption) lanes() (ids []ID) {
	for _, name := range slices.Sorted(maps.Keys(a.Drafted)) {
		ids = append(ids, idsOf(name, a.Drafted[name])...)
	}
	return ids
}

func (a *adoption) headName(place int) string { return fmt.Sprintf("%016x.%d", a.ID, place) }

// incarnationOf is new, so that no result, call or file has the id of one from before the import.
func (a *adoption) incarnationOf(id ID) uint64 { return a.ID ^ xxhash.Sum64String(id.String()) }

// beginImport does nothing if a lane may have run since the trees were begun, and swept them away.
func (r *Runtime) beginImport(ro *roster, in *incoming) {
	if in == nil || ro.Epoch != in.Epoch || !ro.resting() {
		return
	}
	for _, e := range ro.Actors {
		e.Stored = shape{}
	}
	for name, stored := range in.Shapes {
		entryOf(ro.Actors, name).Stored = stored
	}
	for name, lanes := range in.Drafted {
		e := entryOf(ro.Stages, name)
		if e.Most, e.Marked, e.Widths = max(e.Most, lanes), nil, nil; slices.Contains(in.Positioned, name) {
			e.Widths = []int{1}
		}
	}
	// The keys have their new names, and the handover gives those to the dead letters.
	ro.Renames, ro.Renaming = in.Renames, slices.Sorted(maps.Keys(in.Renames))
	ro.Spans, ro.NoV1Spellings = nil, in.NoV1Spellings
	r.beginEpoch(ro, Publication{})
	// No head has a clock of this epoch, so the handover finds these floors again.
	ro.Handover = &handover{Since: r.now(), Old: map[string]oldStage{}, OldEpoch: ro.Epoch, OldClocks: ro.Clocks}
	for name, e := range ro.Stages {
		ro.Handover.Old[name] = oldStage{Lanes: e.Lanes}
	}
	ro.Floors, ro.Sightings, ro.V1 = in.Floors, in.Sightings, in.V1
	ro.Paused, ro.Adopting, ro.Imported, ro.ImportedFrom = false, &in.adoption, in.ID, in.From
}

// adopt is safe to repeat.
func (r *Runtime) adopt(ctx context.Context, ro *roster, limit timeLimit) error {
	ids := ro.Adopting.lanes()
	names := make([]string, len(ids))
	for place := range ids {
		names[place] = ro.Adopting.headName(place)
	}
	err := r.attendTo(ctx, ro, len(ids), limit, func(place int) error {
		return inLane(ids[place], r.adoptLane(ctx, ro, ids[place], names[place]))
	})
	if err != nil {
		return err
	}
	if err := r.resetTimekeeper(ctx, ro); err != nil {
		return err
	}
	if err := r.startActors(ctx); err != nil { // which the folder's pipeline may have lacked
		return err
	}
	ro.Adopting = nil
	if err := r.writeRoster(ctx, ro); err != nil {
		return err
	}
	return r.Store.Delete(ctx, draftsName, names)
}

// adoptLane also replaces a lane that is damaged. Its next sweep deletes the old pieces.
func (r *Runtime) adoptLane(ctx context.Context, ro *roster, id ID, name string) error {
	stored, err := r.Store.Head(ctx, id.String())
	if err != nil {
		return err
	}
	old, damage := openVolume(ctx, &r.Config, r.memoOf(id).cache, id.String(), stored)
	switch {
	case damage != nil:
	case old.head.Epoch > ro.Epoch:
		return errSuperseded
	case old.head.Incarnation == ro.Adopting.incarnationOf(id):
		return nil
	}
	drafts, err := r.Store.Get(ctx, draftsName, []string{name})
	if err != nil {
		return err
	}
	v, err := openVolume(ctx, &r.Config, r.memoOf(id).cache, id.String(), Head{Token: name, Data: drafts[name]})
	if err != nil {
		return err
	}
	v.stored, v.head.Epoch, v.head.Paused = stored, ro.Epoch, true
	if damage == nil {
		if err := v.succeed(old); err != nil {
			return err
		}
	}
	return v.write()
}

// succeed keeps what must outlast a lane's state: its cut, and its cursors, by which it knows a late copy of an old packet.
func (v *Volume) succeed(old *Volume) error {
	v.head.Version, v.head.Cut = max(v.head.Version, old.head.Version), old.head.Cut
	v.pieces.begin(v.head.Version+1, unique(v.random))
	err := codec.Each(old, cursorPrefix, codec.After(cursorPrefix), func(key string, at standing) bool {
		at.Parked = 0
		v.Put(key, codec.Encode(at))
		return true
	})
	if isStuck(err) || errors.Is(err, errMissing) {
		return nil
	}
	return err
}

// resetTimekeeper has the sources' clocks go on from the imported times, even if no event follows.
func (r *Runtime) resetTimekeeper(ctx context.Context, ro *roster) error {
	old, err := r.readTimekeeper(ctx)
	if err != nil || old.Epoch >= ro.Epoch {
		return err
	}
	k, now := &timekeeper{Sources: map[string]*sourceClock{}}, r.now()
	for _, source := range r.Pipeline.TimedSources() {
		c := newSourceClock(now)
		seen := slices.DeleteFunc(slices.Clone(ro.Sightings), func(s sighting) bool { return s.Source != source.Name })
		switch latest, found := ro.Adopting.Latest[source.Name]; {
		case !found:
		case source.Stream() != "": // the history stands as the parent of all shards
			c.Stream = r.newStreamClock(source, now)
			c.Stream.Closed = shardClock{Latest: latest, Arrived: now}
		case source.Type.Name != "kafka-consumer": // whose queue, being silent, would hold its partitions back
			seen = append(seen, sighting{Source: source.Name, Latest: latest})
		}
		c.sight(seen, now)
		k.Sources[source.Name] = c
	}
	return swap(ctx, r.Store, timekeeperName, old.token, Head{Token: fmt.Sprintf("%016x", unique(r.Random)), Data: codec.Seal(k)})
}
