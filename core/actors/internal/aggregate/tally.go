package aggregate

import (
	"math"

	"github.com/polyp-run/polyp/core/actors/internal/number"
)

// Tally is the state of a set's accumulators over some events. A window may hold
// one for each of a million keys, so it is a few flat lists, in which each
// accumulator knows its places. The zero Tally is of no events.
type Tally struct {
	Count int64 `cbor:"3,keyasint,omitempty"`
	// Words holds counts and numbers.
	Words []int64 `cbor:"4,keyasint,omitempty"`
	// Rankings holds the entries of each first, last, minBy, maxBy and top.
	Rankings [][]byte `cbor:"5,keyasint,omitempty"`
	Rare     *rare    `cbor:"6,keyasint,omitempty"`
}

// rare is what most tallies do without.
type rare struct {
	// Digits holds the numbers that do not fit their words, by the first of these.
	Digits        map[cell]string `cbor:"1,keyasint,omitempty"`
	Cardinalities []*cardinality  `cbor:"2,keyasint,omitempty"`
	Distributions []*distribution `cbor:"3,keyasint,omitempty"`
	// Open has, for each memberSet, the buckets by their numbers, and Opened counts the searches
	// for one. Neither is stored.
	Open   [][]openBucket `cbor:"-"`
	Opened uint64         `cbor:"-"`
}

// layout hands out the places in a tally. It gives the same ones whenever the
// same columns are compiled, and stored tallies rely on that. See [Carrier] for other columns.
type layout struct{ words, rankings, cardinalities, distributions, memberSets int }

func next(used *int) int {
	*used++
	return *used - 1
}

func (l *layout) word() int { return next(&l.words) }

func (l *layout) cell() cell {
	l.words += 2
	return cell(l.words - 2)
}

// prepare gives an empty tally its room.
func (l *layout) prepare(t *Tally) {
	if t.Count == 0 && t.Words == nil {
		l.allot(t)
	}
}

func (l *layout) allot(t *Tally) {
	t.Words = make([]int64, l.words)
	if l.rankings > 0 {
		t.Rankings = make([][]byte, l.rankings)
	}
	if l.cardinalities+l.distributions > 0 {
		t.Rare = &rare{Cardinalities: make([]*cardinality, l.cardinalities), Distributions: make([]*distribution, l.distributions)}
	}
}

// Warm reads the memory that the next event or result is likely to need, and returns a sum of no meaning.
func (t *Tally) Warm() (sum int) {
	if len(t.Words) > 0 {
		sum = int(t.Words[0] + t.Words[len(t.Words)/2] + t.Words[len(t.Words)-1])
	}
	for _, packed := range t.Rankings {
		if len(packed) > 0 {
			sum += int(packed[len(packed)-1])
		}
	}
	if t.Rare != nil {
		sum += warmBuckets(t.Rare.Open)
	}
	return sum
}

// cell is the first of two words that hold a number: its integer and its float part.
type cell int

func (t *Tally) number(at cell) number.Number {
	n := number.Number{Int: t.Words[at], Float: t.float(int(at) + 1)}
	if t.Rare != nil {
		n.Big = t.Rare.Digits[at]
	}
	return n
}

// integer returns the word of a cell if that and n are both plain integers, as most are, and otherwise nil.
func (t *Tally) integer(at cell, n *number.Number) *int64 {
	if n.Float != 0 || n.Big != "" || t.Words[at+1] != 0 || t.Rare != nil && len(t.Rare.Digits) > 0 {
		return nil
	}
	return &t.Words[at]
}

func (t *Tally) setNumber(at cell, n number.Number) {
	t.Words[at] = n.Int
	t.setFloat(int(at)+1, n.Float)
	if n.Big != "" || t.Rare != nil {
		t.setDigits(at, n.Big)
	}
}

func (t *Tally) setDigits(at cell, digits string) {
	if digits == "" {
		delete(t.Rare.Digits, at)
		return
	}
	if t.Rare == nil {
		t.Rare = new(rare)
	}
	if t.Rare.Digits == nil {
		t.Rare.Digits = map[cell]string{}
	}
	t.Rare.Digits[at] = digits
}

func (t *Tally) float(word int) float64 { return math.Float64frombits(uint64(t.Words[word])) }

func (t *Tally) setFloat(word int, f float64) { t.Words[word] = int64(math.Float64bits(f)) }
