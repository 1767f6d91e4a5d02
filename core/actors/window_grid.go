package actors

// grid lays windows on a line of places, which are times or counts of events.
// Window k covers [k·slide, k·slide+size).
type grid struct{ size, slide int64 }

func (g grid) start(k int64) int64 { return k * g.slide }
func (g grid) end(k int64) int64   { return k*g.slide + g.size }

// first is the first window to end after a place. If the place is in a gap,
// that is later than last.
func (g grid) first(place int64) int64 { return floorDiv(place-g.size, g.slide) + 1 }

// last is the last window to start at or before a place.
func (g grid) last(place int64) int64 { return floorDiv(place, g.slide) }

func floorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}
