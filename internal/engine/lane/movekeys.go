package lane

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/stage"
	"github.com/polyp-run/polyp/internal/engine/step"
)

// A partition takes a megabyte of writes a second, and that is the pace of a move. So keys go
// through no outbox, which would write and delete each byte once more. They are copied to their
// new lane, and then dropped from the old one. No actor runs in between, so if the handover
// is interrupted the two copies stay equal, and the next visit to either lane makes them one.

// movedEntry is a key and a value of an actor's stored state, with its new lane.
type movedEntry struct {
	to    ID
	key   string
	value []byte
}

// moveKeys takes the keys that leave a part of this lane to their lanes of an actor, a step's bytes at a time.
func (s *session) moveKeys(from stage.Part, actor *pipeline.Actor, keys step.KeyRange, leaves func(key string) bool) error {
	var entries []movedEntry
	export := step.Export{Within: step.PortionOf(actor, &keys), Leaves: leaves, Yield: func(key, at string, value []byte) {
		entries = append(entries, movedEntry{Of(actor.Stage, key), at, value})
	}}
	for more := true; more; entries = entries[:0] {
		dropped := drops{Changes: from, partial: keys != step.AllKeys}
		var err error
		if more, err = export.Next(from, &dropped, s.Tuning.StepBytes); err != nil {
			return err
		}
		for _, group := range groupBy(entries, func(e movedEntry) ID { return e.to }) {
			if err := s.copyTo(group[0].to, actor, group); err != nil {
				return err
			}
		}
		if err := dropped.apply(from); err != nil {
			return err
		}
		if err := s.commitInBulk(); err != nil {
			return err
		}
		if err := s.limit.check(); more && err != nil {
			return err
		}
	}
	return nil
}

func (s *session) copyTo(to ID, actor *pipeline.Actor, entries []movedEntry) error {
	if to == s.id {
		s.adopt(actor, entries, s.head.Clock.Now)
		return nil
	}
	return s.storeIn(to, func(home *session) error {
		// A later handover fences only the lanes that exist, and this write has to meet that fence.
		if !home.exists() {
			if err := home.save(); err != nil {
				return err
			}
		}
		// If this pass is still under way after the head was read, the copy can overwrite nothing newer.
		latest, err := s.fetchRoster(s.ctx)
		if err != nil {
			return err
		}
		if latest.Epoch != s.roster.Epoch || latest.Handover == nil || latest.Handover.Pass != relocating {
			return errSuperseded
		}
		// A clock that is ahead stands still. At equal times a table would order a key's results by two lanes' unrelated commits.
		home.adopt(actor, entries, s.head.Clock.Now+1)
		return home.commitInBulk()
	})
}

// adopt takes entries from a lane whose clock read so much. A key's time must not go back.
func (s *session) adopt(actor *pipeline.Actor, entries []movedEntry, clock int64) {
	part := stage.PartOf(s.Volume, s.id.Stage, actor.Name)
	for _, e := range entries {
		part.Put(e.key, e.value)
	}
	s.head.Clock.Now = max(s.head.Clock.Now, clock)
}

func (s *session) commitInBulk() error {
	s.changed = s.changed || s.Changed()
	s.applyBatch()
	if err := s.tree.Sink(); err != nil {
		return err
	}
	return s.commit()
}

// storeIn works on another lane, in a session that runs no actor.
func (s *session) storeIn(to ID, work func(*session) error) error {
	v := s.newVisit(s.ctx, to, s.limit, 0)
	v.purpose, v.epoch = storing, s.roster
	err := v.withSession(work)
	if errors.Is(err, ErrConflict) || errors.Is(err, errMissing) {
		// It is not this lane's head that has changed.
		return fmt.Errorf("lane %s is too busy to take what is sent to it", to)
	}
	return inLane(to, err)
}

// drops gathers an export's deletions, to join those that have nothing between them.
// A lane that all keys leave then writes a few bytes, and frees the space when it next tidies.
type drops struct {
	step.Changes
	ranges []keyRange
	// partial says that only a range of keys leaves. Their timers lie among all others, which joining would read.
	partial bool
}

type keyRange struct{ from, to string }

func (d *drops) Delete(from, to string) {
	if d.partial && step.IsTimer(from) {
		d.Changes.Delete(from, to)
	} else {
		d.ranges = append(d.ranges, keyRange{from, to})
	}
}

// farApart is how many entries between two ranges make a new scan quicker than reading on.
const farApart = 32

func (d *drops) apply(stored step.Backing) error {
	slices.SortFunc(d.ranges, func(a, b keyRange) int { return strings.Compare(a.from, b.from) })
	var joined []keyRange
	// kept counts the entries that stay after the last of the joined ranges.
	rest, kept := d.ranges, farApart
	takeNext := func() {
		if kept == 0 {
			joined[len(joined)-1].to = rest[0].to
		} else {
			joined = append(joined, rest[0])
		}
		rest, kept = rest[1:], 0
	}
	for len(rest) > 0 {
		takeNext()
		err := stored.Scan(joined[len(joined)-1].to, d.ranges[len(d.ranges)-1].to, func(key string, _ []byte) bool {
			for len(rest) > 0 && rest[0].from <= key {
				takeNext()
			}
			if key >= joined[len(joined)-1].to {
				kept++
			}
			return kept < farApart
		})
		if err != nil {
			return err
		}
	}
	for _, r := range joined {
		d.Changes.Delete(r.from, r.to)
	}
	return nil
}
