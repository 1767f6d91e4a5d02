package aggregate

import (
	"slices"

	"github.com/polyp-run/polyp/core"
)

// A commit writes a tally whole, and ties have no limit. So a pane's ties beyond the ranking's
// size go to a map in bundles, which are written once. A result takes those that equal its last entry.

// bundleSize is how many of them a pane gathers first.
const bundleSize = 16

// bundles holds packed entries that all tie, under a place in their pane and the serial of the last.
func (a *ranking) bundles(c core.Context) core.Map[[]byte] {
	return core.MapOf[[]byte](c, a.bundlesName)
}

// bundleTies follows the addition of an event to a pane.
func (a *ranking) bundleTies(c core.Context, pane *Tally, place, serial int64) {
	packed := pane.Rankings[a.slot]
	if a.pushed {
		a.pushed = false
		a.dropOutranked(c, packed, place)
	}
	surplus := pane.Words[a.count] - a.size
	if surplus < bundleSize {
		return
	}
	kept := packed
	for range surplus {
		kept = new(entry).cutLast(kept)
	}
	a.bundles(c).Put(core.NumberKey(place, serial), slices.Clone(packed[len(kept):]))
	pane.Rankings[a.slot], pane.Words[a.count] = kept, a.size
}

// dropOutranked frees the bundles at a place, if they no longer tie. A session's
// are at many places, and those that it misses go when it closes.
func (a *ranking) dropOutranked(c core.Context, packed []byte, place int64) {
	from, to := core.NumberKey(place), core.NumberKey(place+1)
	for _, bundle := range a.bundles(c).Range(from, to) {
		if len(packed) > 0 && !a.endsAlike(bundle, packed) {
			a.bundles(c).DeleteRange(from, to)
		}
		break
	}
}

func (a *ranking) endsAlike(x, y []byte) bool {
	var lastX, lastY entry
	lastX.cutLast(x)
	lastY.cutLast(y)
	return a.compareBy(&lastX, &lastY) == 0
}

// withTies returns all of a window's entries in the order of a result, given those of its tally.
func (a *ranking) withTies(entries []entry, w window) []entry {
	if w.Words[a.count] >= a.size {
		for _, bundle := range a.bundles(w.c).Range(core.NumberKey(w.start), core.NumberKey(w.end)) {
			if a.endsAlike(bundle, w.Rankings[a.slot]) {
				entries = unpack(entries, bundle)
			}
		}
	}
	slices.SortFunc(entries, func(x, y entry) int { return a.compare(&x, &y) })
	// A running total may still have an entry that its pane has since bundled.
	return slices.CompactFunc(entries, func(x, y entry) bool { return compareEvents(&x, &y) == 0 })
}
