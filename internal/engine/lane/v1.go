package lane

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/polyp-run/polyp/internal/engine/codec"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/stage"
	"github.com/polyp-run/polyp/internal/engine/step"
)

// This file is all that knows how format version 1 differs. There a lane held one
// actor, whose name it had. The input function fanned an event out itself, and each
// copy had a mark of its own, made from the way that it took. There were no epochs,
// so an upgrade is the handover from epoch 0.

func isV1(sealed []byte) bool { return len(sealed) > 0 && sealed[0] == 1 }

// v1Parcel is for the lane's namesake.
type v1Parcel struct {
	_       struct{} `cbor:",toarray"`
	Message *step.Message
	Letter  *step.DeadLetter
	Mark    *mark
}

func (p *packet) upgrade(to ID) {
	for _, old := range p.V1 {
		p.Parcels = append(p.Parcels, parcel{Actor: to.Stage, Message: old.Message, Letter: old.Letter, laneMark: old.Mark})
	}
	p.V1 = nil
}

// UnmarshalCBOR reads an envelope with or without its stamp.
func (e *envelope) UnmarshalCBOR(data []byte) error {
	const arrayOfFive, emptyBytes = 0x85, 0x40
	if data[0] == arrayOfFive {
		data = slices.Concat([]byte{arrayOfFive + 1}, data[1:], []byte{emptyBytes})
	}
	type plain envelope
	return codec.Decode(data, (*plain)(e))
}

func (s *session) upgradeCall(call *stage.Call) {
	if call.Actor == "" {
		call.Actor = s.id.Stage
		call.ID = s.callID(call)
	}
}

// v1Head numbers the messages that waited for fused actors: from Resumed to Deferred-1.
type v1Head struct {
	V1Deferred uint64 `cbor:"16,keyasint,omitempty"`
	V1Resumed  uint64 `cbor:"17,keyasint,omitempty"`
}

const v1DeferredPrefix = "f"

// upgradeLane puts those messages at the front of the inbox, with their strikes.
func (s *session) upgradeLane() error {
	if s.head.v1Head == (v1Head{}) {
		return nil
	}
	s.head.v1Head = v1Head{}
	s.Delete(v1DeferredPrefix, codec.After(v1DeferredPrefix))
	return codec.Each(s.Volume, v1DeferredPrefix, codec.After(v1DeferredPrefix), func(key string, d stage.Delivery) bool {
		if d.Message == nil {
			return true
		}
		s.keep(parcel{Actor: d.Actor, Message: d.Message, Rank: 1}, 0)
		if standing := s.head.Strikes; standing != nil && standing.Units[key] > 0 {
			standing.Units[stage.Unit{Kind: stage.Event, Actor: d.Actor, Event: d.Message.Event}.Name()] = standing.Units[key]
		}
		return true
	})
}

// readV1 reads a roster that lists actors, each with its layout and its lanes.
func (ro *roster) readV1(sealed []byte) error {
	var old map[string]struct {
		Layout pipeline.Facts `cbor:"1,keyasint,omitempty"`
		Lanes  int            `cbor:"2,keyasint"`
	}
	if err := codec.Unseal(sealed, &old); err != nil {
		return err
	}
	ro.Stages, ro.Actors = map[string]*stageEntry{}, map[string]*actorEntry{}
	for name, actor := range old {
		delete(actor.Layout, "lanes")
		ro.Stages[name] = &stageEntry{Most: actor.Lanes}
		// Its keys were spread by another rule, so they count as being anywhere.
		ro.Actors[name] = &actorEntry{Stored: shape{Layout: actor.Layout}, Wanted: shape{Layout: actor.Layout}}
	}
	return nil
}

// v1Roster is what it takes to find version 1's marks.
type v1Roster struct {
	// Until is no earlier than any event that version 1 marked.
	Until int64 `cbor:"1,keyasint"`
	// Ways lists the ways of each entry's events, by the entry's source name.
	Ways map[string]v1Ways `cbor:"2,keyasint"`
}

type v1Ways struct {
	_     struct{} `cbor:",toarray"`
	Entry string
	Ways  []string
}

func (v *v1Roster) mayHaveSeen(sent int64) bool { return v != nil && sent <= v.Until }

// longestInvocation is how long a function of version 1 may go on marking events.
const longestInvocation = 15 * time.Minute

// upgradeRoster adds what version 1 left unsaid, and returns the stages that it had.
// Old is its pipeline, or nil if that is not known.
func (r *Runtime) upgradeRoster(ro *roster, old *pipeline.Pipeline) map[string]oldStage {
	old = cmp.Or(old, r.Pipeline)
	ro.Routes, ro.V1 = routesOf(old), &v1Roster{Until: r.now() + longestInvocation.Milliseconds(), Ways: map[string]v1Ways{}}
	for _, entry := range old.Entries() {
		ro.V1.Ways[entry.SourceName()] = v1Ways{Entry: entry.Name, Ways: v1WaysOf(old, entry)}
	}
	for _, a := range old.Actors {
		if e := ro.Actors[a.Name]; e != nil && e.Stored.Layout.Mismatch(old.Layout(a)) == "" {
			e.inherit(old, a) // version 1 kept only a hash of a window's aggregates
		}
		if !v1Fused(old, a) && !a.IsOutput() {
			e := entryOf(ro.Stages, a.Name)
			if e.Most = max(e.Most, 1); a.Grouped || !a.Stateful() {
				e.Most = max(e.Most, old.Lanes)
			}
		}
	}
	stages := map[string]oldStage{}
	for name, e := range ro.Stages {
		stages[name] = oldStage{Lanes: e.Most}
		// A function that the upgrade retires could not read a probe. Its queue has been emptied.
		if a := old.Actor(name); a != nil && slices.Contains(r.Pipeline.Handlers(), a.Type.Name) {
			stages[name] = oldStage{Handler: a.Type.Name, Lanes: e.Most}
		}
	}
	return stages
}

func v1Fused(p *pipeline.Pipeline, a *pipeline.Actor) bool {
	return p.Fuse != pipeline.FuseNone && !a.IsEntry() && !a.IsOutput() && !a.Stateful() && !a.CallsOut() && !a.NeedsStart()
}

func v1Way(m *step.Message) string { return m.Link + ">" + m.Port }

func v1LetterWay(l *step.DeadLetter) string { return l.Link + "!" + l.Actor + "." + l.Port }

// v1WaysOf lists the ways by which an entry's events left the input function.
func v1WaysOf(p *pipeline.Pipeline, entry *pipeline.Actor) []string {
	port := entry.Inputs[0].Name
	toOwnLanes := []string{v1Way(&step.Message{Port: port}), v1LetterWay(&step.DeadLetter{Actor: entry.Name, Port: port})}
	ways := slices.Clone(toOwnLanes[1:])
	for ran := []*pipeline.Actor{entry}; len(ran) > 0; ran = ran[1:] {
		if !previewable(ran[0]) {
			return toOwnLanes
		}
		for _, link := range ran[0].Links {
			port := link.To.Inputs[link.ToPort].Name
			way := v1LetterWay(&step.DeadLetter{Link: link.Name, Actor: link.To.Name, Port: port})
			if slices.Contains(ways, way) {
				continue
			}
			if ways = append(ways, way); link.To.IsOutput() || v1Fused(p, link.To) {
				ran = append(ran, link.To)
			} else {
				ways = append(ways, v1Way(&step.Message{Link: link.Name, Port: port}))
			}
		}
	}
	return ways
}

// applyAfterV1 applies an event from a source, less the copies that version 1 has taken.
func (s *session) applyAfterV1(p parcel, marked func()) error {
	left, err := s.leftByV1(s.roster.V1, p, s.hasSeen)
	if err != nil {
		return err
	} else if left == nil {
		return s.applyOnce(p, marked)
	}
	return s.stage.Do(func() {
		s.uncommitted.Repeats++
		marked()
		for _, d := range left.messages {
			s.stage.Defer(d)
		}
		for _, letter := range left.letters {
			letter.At = s.stage.Now()
			s.SetAside(letter)
		}
	})
}

// v1Leftovers are the copies of an event that version 1 has not taken, where it has taken some.
type v1Leftovers struct {
	messages []stage.Delivery
	letters  []step.DeadLetter
}

// leftByV1 returns nil for an event of which version 1 has taken nothing.
func (r *Runtime) leftByV1(v1 *v1Roster, p parcel, hasSeen func(mark) (bool, error)) (left *v1Leftovers, err error) {
	entry := r.Pipeline.Actor(p.Actor)
	if entry == nil || v1 == nil || p.SourceID == "" {
		return nil, nil //nolint:nilnil // as the comment says
	}
	old := v1.Ways[entry.SourceName()]
	taken := func(way string, copy int) bool {
		seen, seenErr := hasSeen(*markOf(p.Mark.Sent, old.Entry, p.SourceID, way, strconv.Itoa(copy)))
		err = cmp.Or(err, seenErr)
		return seen
	}
	known := slices.DeleteFunc(slices.Clone(old.Ways), func(way string) bool { return !taken(way, 0) })

	// Version 1 may have died between two of its sends. The same actors give the same copies.
	left = &v1Leftovers{}
	copies, some := map[string]int{}, len(known) > 0
	isNew := func(way string) bool {
		was := taken(way, copies[way])
		copies[way], some = copies[way]+1, some || was
		return !was
	}
	if p.Message != nil {
		seen := r.previewOf(entry, p.Message, func(m *step.Message) bool { return slices.Contains(old.Ways, v1Way(m)) })
		left.messages = slices.DeleteFunc(slices.Clone(seen.forwarded), func(d stage.Delivery) bool { return !isNew(v1Way(d.Message)) })
		left.letters = slices.DeleteFunc(slices.Clone(seen.letters), func(l step.DeadLetter) bool { return !isNew(v1LetterWay(&l)) })
	}
	switch {
	case err != nil || !some:
		return nil, err
	case slices.ContainsFunc(known, func(way string) bool { return copies[way] == 0 }):
		return &v1Leftovers{}, nil // the upgrade has changed that way, and what is left would go it again
	}
	return left, nil
}

// findV1Spellings is a lane's part in finding out whether keys may move in steps.
func (s *session) findV1Spellings() error {
	for _, name := range slices.Sorted(maps.Keys(s.roster.Actors)) {
		if !s.roster.Handover.FromV1 || !s.roster.NoV1Spellings {
			break
		}
		holds, err := s.roster.holds(s.Volume, s.id, name, func(keys step.Backing) (bool, error) { return step.HoldsV1Spellings(keys, s.limit.passed) })
		if err != nil {
			return err
		}
		s.roster.NoV1Spellings = !holds
	}
	return nil
}
