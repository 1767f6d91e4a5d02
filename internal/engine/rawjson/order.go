package rawjson

// Events of one kind have the same names in the same order. So it is quicker to guess an
// event's next name, and compare, than to read it.

// Order is a node in a trie of member names: the names with which some objects have begun. No name is in it twice.
type Order struct {
	// The last name's opening has its quotes and colon. Words has the first 16 bytes of that, within masks.
	words, masks [2]uint64
	opening      string
	// Mark is for the order's user.
	Mark int

	// longer is the node's first child, other is its next sibling, and before is its parent.
	longer, other, before *Order
}

// Orders remembers the orders of an event stream's names. The zero value knows none.
type Orders struct {
	// Mark, if set, gives each new order its mark.
	Mark func(name string) int

	empty Order
	count int
}

// These bound the memory and the guesses, where names are data and never come again.
const (
	maxOrders  = 1024
	maxGuesses = 8
	maxName    = 64
)

// Start returns the order of no names.
func (o *Orders) Start() *Order { return &o.empty }

// guess returns the order that a short name leads to, given the 16 bytes with which it opens, or nil.
func (o *Order) guess(first, second uint64) *Order {
	for o = o.longer; o != nil && (first&o.masks[0] != o.words[0] || second&o.masks[1] != o.words[1]); {
		o = o.other
	}
	return o
}

// follow is guess for any name at the start of b, and learns a new one. It returns nil unless that is of
// plain ASCII, new to the order, and has its colon and something more; or if there is no room for it.
func (o *Orders) follow(from *Order, b []byte) *Order {
	last, guesses := &from.longer, 0
	for ; *last != nil; last, guesses = &(*last).other, guesses+1 {
		if opening := (*last).opening; len(b) > len(opening) && string(b[:len(opening)]) == opening {
			return *last
		}
	}
	size := plainOpening(b)
	if o.count == maxOrders || guesses == maxGuesses || size == 0 {
		return nil
	}
	for earlier := from; earlier != nil; earlier = earlier.before {
		if earlier.opening == string(b[:size]) {
			return nil
		}
	}
	*last, o.count = o.newOrder(from, string(b[:size])), o.count+1
	return *last
}

// plainOpening returns the length of a plain name with its quotes and colon, or 0.
func plainOpening(b []byte) int {
	end := 1
	for end < min(len(b), maxName) && b[end] >= ' ' && b[end] < 0x80 && b[end] != '"' && b[end] != '\\' {
		end++
	}
	if end+len(`":`) >= len(b) || b[0] != '"' || b[end] != '"' || b[end+1] != ':' {
		return 0
	}
	return end + len(`":`)
}

func (o *Orders) newOrder(before *Order, opening string) *Order {
	order := &Order{opening: opening, before: before}
	if o.Mark != nil {
		order.Mark = o.Mark(opening[1 : len(opening)-len(`":`)])
	}
	var text, mask [16]byte
	if len(opening) >= len(text) {
		order.words[0] = 1 // which no masked word equals, so only follow finds it
		return order
	}
	for i := range copy(text[:], opening) {
		mask[i] = 0xFF
	}
	order.words = [2]uint64{wordAt(text[:], 0), wordAt(text[:], 8)}
	order.masks = [2]uint64{wordAt(mask[:], 0), wordAt(mask[:], 8)}
	return order
}
