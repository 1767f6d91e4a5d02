package step

import (
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/rawjson"
)

// Format version 1 made a key of a value as it was spelt, such as 7.0, with U+FFFD
// for half of a surrogate pair. Such a slot stays under its name, with its timers,
// until an event of that spelling finds nothing under its own key. The slot then
// moves there. It cannot move ahead of the event, since the key 7.0 is also that of
// the string "7.0", which has not changed.

// v1Subkeyer is an actor whose subkeys were spelt in the same way.
type v1Subkeyer interface {
	V1Subkey(event core.Event) string
}

// mayBeV1Spelling reports whether version 1 could have given this key to a value
// whose key is now another.
func mayBeV1Spelling(key string) bool {
	switch {
	case key == "":
		return false
	case key[0] == '{' || key[0] == '[' || strings.Contains(key, "\ufffd"):
		return true
	}
	numeric := key[0] == '-' || key[0]-'0' < 10
	return numeric && rawjson.Key([]byte(key)) != key && json.Valid([]byte(key))
}

// HoldsV1Spellings reports whether a slot may be waiting for an event to claim it. It says
// yes too if it has to give up.
func HoldsV1Spellings(backing Backing, giveUp func() bool) (holds bool, err error) {
	err = Portion{}.each(backing, "", func(s *slot, r record) bool {
		holds = !r.Exact && mayBeV1Spelling(s.key) || giveUp()
		return !holds
	})
	return holds, err
}

// claimV1Slot fills an empty slot with what version 1 stored for the event's spelling.
func (l *Lane) claimV1Slot(s *slot, port int, event core.Event) {
	if l.actor.KeyForm == pipeline.ListKey {
		return // version 1 had no such keys
	}
	key, subkey := s.key, s.subkey
	if l.actor.Grouped {
		key, _ = event.Get(l.actor.Inputs[port].Key).Text()
	}
	if actor, ok := l.worker.instance.(v1Subkeyer); ok {
		subkey = actor.V1Subkey(event)
	}
	if key == s.key && subkey == s.subkey {
		return
	}
	old := l.slotNamed(l.slotName(key, subkey))
	if old == nil || !old.claimable || old.failure != nil {
		return
	}
	s.state, s.arrivals, s.wake, s.timeout = old.state, old.arrivals, old.wake, old.timeout
	l.moveItems(old, old.buffer, s.openBuffer())
	for _, q := range old.queues {
		l.moveItems(old, &q.list, &l.queueFor(s, q.port, q.link).list)
	}
	l.eachEntry(old, "", entriesEnd, func(e entry) bool {
		l.putEntry(s, e.key, e.value)
		s.entries.due = old.namedDue()
		return true
	})
	l.keepEntries(s)
	l.clear(old)
	old.timeout = Never
	l.settle(old)
}

func (l *Lane) moveItems(owner *slot, from, to *list) {
	for ; from.len() > 0 && l.err == nil; from.drop(1) {
		it := l.itemAt(owner, from, 0)
		moved := to.append(it.Stamp, it.Event)
		moved.Arrival, moved.Origin = it.Arrival, it.Origin
	}
}

// LaneKey returns the text whose hash picks a key's lane. It is the same for all of
// version 1's spellings of a key, so that a slot is in the lane that will claim it.
func LaneKey(key string) string {
	switch {
	case !utf8.ValidString(key):
		// Half of a surrogate pair is three bytes that are not UTF-8.
		return strings.ReplaceAll(string([]rune(key)), "\ufffd\ufffd\ufffd", "\ufffd")
	case !mayBeV1Spelling(key):
	case key[0] == '{' || key[0] == '[':
		if wrapped, err := rawjson.Admitted([]byte(`{"":`+key+`}`), rawjson.ResultLimits); err == nil {
			return rawjson.Key(wrapped)
		}
	case json.Valid([]byte(key)) && strings.TrimSpace(key) == key:
		return rawjson.Key([]byte(key))
	}
	return key
}
