package step

import (
	"github.com/polyp-run/polyp/internal/engine/codec"
)

// Export takes stored keys out of one lane, entry by entry, for another to Put as
// they are. No actor may run in either lane until all of it is done.
//
// A key's record goes first and is deleted last. So if an export is left half done,
// each lane still knows whose entries it has, and a later one in either direction
// brings them together.
type Export struct {
	// Leaves chooses among the keys that are Within, and Yield is given each of their entries.
	Within Portion
	Leaves func(key string) bool
	Yield  func(key, entry string, value []byte)
	// from is the name of the first slot that is not finished.
	from string
}

// Next exports about budget bytes, and reports whether there may be more. Commit
// its changes before the next call.
func (e *Export) Next(backing Backing, changes Changes, budget int) (more bool, err error) {
	var failed error
	err = e.Within.each(backing, e.from, func(s *slot, r record) bool {
		e.from, budget = s.name, budget-len(recordPrefix+s.name)
		if e.Leaves(s.key) {
			var whole bool
			if whole, failed = e.exportSlot(backing, changes, s, r, &budget); !whole {
				more = true
				return false
			}
		}
		e.from, more = s.name+"\x00", budget <= 0
		return !more
	})
	if failed != nil {
		return false, failed
	}
	return more, err
}

func (e *Export) exportSlot(backing Backing, changes Changes, s *slot, r record, budget *int) (whole bool, err error) {
	data := codec.Encode(r)
	e.Yield(s.key, recordPrefix+s.name, data)
	*budget -= len(data)
	for _, prefix := range ownedPrefixes(s, r) {
		last := ""
		err := backing.Scan(prefix, endOf(prefix), func(entry string, value []byte) bool {
			e.Yield(s.key, entry, value)
			last, *budget = entry, *budget-len(entry)-len(value)
			return *budget > 0
		})
		if last != "" {
			changes.Delete(prefix, last+"\x00")
		}
		if err != nil || last != "" && *budget <= 0 {
			return false, err
		}
	}
	if r.Due != nil {
		e.Yield(s.key, timerKey(*r.Due, s.name), nil)
		deleteOne(changes, timerKey(*r.Due, s.name))
	}
	deleteOne(changes, recordPrefix+s.name)
	return true, nil
}

// ownedPrefixes returns those of a slot's events and entries.
func ownedPrefixes(s *slot, r record) (prefixes []string) {
	owned := string([]byte{byte(len(s.name))}) + s.name
	if len(r.Lists) > 0 {
		prefixes = append(prefixes, itemPrefix+owned)
	}
	if r.Entries {
		prefixes = append(prefixes, entryPrefix+owned)
	}
	return prefixes
}

// endOf returns the least text that follows all with this prefix, which begins with a letter or a digit.
func endOf(prefix string) string {
	end := []byte(prefix)
	for end[len(end)-1] == 0xff {
		end = end[:len(end)-1]
	}
	end[len(end)-1]++
	return string(end)
}
