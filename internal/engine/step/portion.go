package step

import (
	"strconv"
	"strings"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/engine/codec"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
)

// OrderOf returns the text by which a key is stored in order. It is part of the stored format.
func OrderOf(key string) string { return shortName(key) }

// KeyRange holds the keys whose [OrderOf] is from From up to but not including To.
type KeyRange struct {
	_        struct{} `cbor:",toarray"`
	From, To string
}

// AllKeys ends above any key's order.
var AllKeys = KeyRange{To: strings.Repeat("\xff", maxPlainName+2)}

// Has reports whether a key's order is in the range.
func (k KeyRange) Has(order string) bool { return k.From <= order && order < k.To }

// Portion finds a range of one actor's stored keys, and reads few others. The range may shrink during
// a scan. The zero Portion is all keys.
type Portion struct {
	keys *KeyRange
	// divided says that the actor has subkeys, so its slots go by the length of their key first.
	divided bool
}

// PortionOf returns a range of an actor's keys.
func PortionOf(actor *pipeline.Actor, keys *KeyRange) Portion {
	_, divided := actor.Type.Actor.(core.Subkeyer)
	return Portion{keys, divided}
}

// seek returns the least name from this one on that may be of the portion, if there is one.
func (p Portion) seek(name string) (next string, found bool) {
	if p.keys == nil {
		return name, true
	}
	from, to := p.keys.From, p.keys.To
	if !p.divided || from >= to {
		return max(name, from), max(name, from) < to
	}
	digits, _, _ := strings.Cut(name, ":")
	length, err := strconv.ParseUint(digits, 10, 31)
	if err != nil {
		return name, true
	}
	// Only so much of a name is sure to be its key's, and not a subkey or a hash.
	prefix := digits + ":"
	shown := max(min(int(length), keptOfLongName-len(prefix)), 0)
	if name >= endOf(prefix+to[:min(shown, len(to))]) {
		return endOf(prefix), true
	}
	return max(name, prefix+from[:min(shown, len(from))]), true
}

// each yields the portion's slots from a name on, and perhaps some near them, until yield says stop.
func (p Portion) each(backing Backing, from string, yield func(s *slot, r record) bool) (err error) {
	for from, skipped := p.seek(from); skipped && err == nil; {
		skipped = false
		err = codec.Each(backing, recordPrefix+from, recordsEnd, func(entry string, r record) bool {
			s := &slot{name: entry[len(recordPrefix):]}
			if next, found := p.seek(s.name); !found || next != s.name {
				from, skipped = next, found
				return false
			}
			if s.key = s.name; r.Key != nil {
				s.key = *r.Key
			}
			return yield(s, r)
		})
	}
	return err
}

// Weigh tells what an [Export] of the portion would carry, entry by entry, before
// compression. It changes nothing, and ends when yield says stop.
func (p Portion) Weigh(backing Backing, leaves func(key string) bool, yield func(order string, bytes int) bool) error {
	var failed error
	going := true
	err := p.each(backing, "", func(s *slot, r record) bool {
		order := OrderOf(s.key)
		if !p.keys.Has(order) || !leaves(s.key) {
			return true
		}
		bytes := len(s.name) + len(codec.Encode(r))
		if r.Due != nil {
			bytes += 3 * len(timerKey(*r.Due, s.name)) // its deletion spells it twice more
		}
		going = yield(order, bytes)
		for _, prefix := range ownedPrefixes(s, r) {
			if going && failed == nil {
				failed = backing.Scan(prefix, endOf(prefix), func(entry string, value []byte) bool {
					going = yield(order, len(entry)+len(value))
					return going && order < p.keys.To
				})
			}
		}
		return going && failed == nil
	})
	if failed != nil {
		return failed
	}
	return err
}

// Bounds returns the range of a backing that has all of a lane's records, events and entries.
func Bounds() (from, to string) { return recordPrefix, slotsEnd }

// IsTimer reports whether an entry is a key's due time. Those are stored by time, and not in the order of their keys.
func IsTimer(entry string) bool { return strings.HasPrefix(entry, timerPrefix) }
