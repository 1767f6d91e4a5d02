package expression

import (
	"bytes"
	"cmp"

	"github.com/polyp-run/polyp/core/actors/internal/number"
	"github.com/polyp-run/polyp/core/actors/internal/reshape"
	"github.com/polyp-run/polyp/internal/engine/rawjson"
)

// glance answers the commonest conditions straight from the event's JSON: a field against a
// literal, and such conditions joined. It makes no value and is too small to be charged for.
// Where the field is missing, long or of another type, the answer is not known, and the term must be evaluated.
type glance func(*evaluation) (truth, known bool)

// glancedField is a field of the event, read as a short number once for each event.
type glancedField struct {
	*reshape.Field
	// mayBeLetter says that its path ends in an index, which may be into a text.
	mayBeLetter bool

	round        uint64
	n            float64
	whole, short bool
}

// isShort reports whether the field is a number that n holds exactly.
func (f *glancedField) isShort(e *evaluation) bool {
	if f.round != e.eventRound {
		f.read(e)
	}
	return f.short
}

func (f *glancedField) read(e *evaluation) {
	f.n, f.whole, f.short = rawjson.ShortNumber(f.Value())
	f.round = e.eventRound
}

// number returns the field's value, once isShort has reported true.
func (f *glancedField) number() number.Number {
	if f.whole {
		return number.Number{Int: int64(f.n)}
	}
	return number.Number{Float: f.n}
}

// glanceAtOrder is true if a comparison of the field with the literal gives from low to high.
func glanceAtOrder(low, high int) func(*glancedField, *value) glance {
	return func(f *glancedField, literal *value) glance {
		bound, plain := literal.plain()
		if !plain {
			return nil
		}
		return func(e *evaluation) (truth, known bool) {
			known = f.isShort(e)
			order := cmp.Compare(f.n, bound)
			return order >= low && order <= high, known
		}
	}
}

func glanceAtEquality(wanted bool) func(*glancedField, *value) glance {
	const longest = 2 * jsonPerStep
	return func(f *glancedField, literal *value) glance {
		if other, plain := literal.plain(); plain {
			return func(e *evaluation) (truth, known bool) {
				known = f.isShort(e)
				return (f.n == other) == wanted, known
			}
		} else if literal.kind == nullKind {
			return func(*evaluation) (truth, known bool) { return !wanted, !f.Value().IsNull() }
		} else if literal.kind != textKind || bytes.IndexByte(literal.bytes, '\\') >= 0 {
			return nil
		}
		return func(*evaluation) (truth, known bool) {
			json := f.Value()
			if len(json) == 0 || len(json) > longest || json[0] != '"' {
				return false, false
			} else if string(json[1:len(json)-1]) == string(literal.bytes) {
				return wanted, true
			}
			return !wanted, bytes.IndexByte(json, '\\') < 0
		}
	}
}

// joined is nil unless both glances are there. See [verdict] for decisive.
func (left glance) joined(right glance, decisive bool) glance {
	if left == nil || right == nil {
		return nil
	}
	return func(e *evaluation) (truth, known bool) {
		if truth, known = left(e); !known || truth == decisive {
			return truth, known
		}
		return right(e)
	}
}

// withGlance returns a condition that tries a glance first, if there is one.
func (t term) withGlance(g glance) term {
	if g == nil {
		return t
	}
	return term{kinds: t.kinds, glance: g, eval: func(e *evaluation) (*value, error) {
		if truth, known := g(e); known {
			return sharedTruth(truth), nil
		}
		return t.eval(e)
	}}
}
