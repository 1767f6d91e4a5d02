package aggregate

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/core/actors/internal/expression"
	"github.com/polyp-run/polyp/core/actors/internal/number"
	"github.com/polyp-run/polyp/internal/engine/rawjson"
)

// wholeEvent is the expression for the event itself.
const wholeEvent = "$env"

// argument is an expression that an aggregate reads.
type argument struct {
	expression *expression.Expression
	source     string
	// plain says that it is a field or the whole event, so that reading it cannot fail.
	plain bool
}

// value's bytes stand until the next event is read.
func (a *argument) value(e *reading) (core.Value, error) {
	if a.source == wholeEvent {
		return core.Value(e.event), nil
	}
	return a.expression.Value()
}

// number reports false for null.
func (a *argument) number() (n number.Number, found bool, err error) {
	n, found, err = a.expression.Number()
	if found && (n.Float != 0 || n.Big != "") && math.Abs(n.Float64()) > number.Limit {
		if path, is := a.expression.Field(); is {
			return n, false, number.CheckLimit(path, n)
		}
		return n, false, fmt.Errorf("the result is %g, and statistics take numbers within ±%g", n.Float64(), number.Limit)
	}
	return n, found, err
}

// longestIdentity keeps members short, and their lengths to a byte.
const longestIdentity = 64

// appendIdentity appends bytes that are equal for the values that group.by takes as one.
func appendIdentity(out []byte, v core.Value) []byte {
	start := len(out)
	switch {
	case isShortNatural(v): // the commonest kinds need no copy to be made
		out = append(out, v...)
	case isText(v) && bytes.IndexByte(v, '\\') < 0:
		out = append(out, v[1:len(v)-1]...)
	default:
		out = append(out, rawjson.Key(v)...)
	}
	if len(out)-start <= longestIdentity {
		return out
	}
	// One byte longer than any plain identity, so the two kinds cannot collide.
	sum := sha256.Sum256(out[start:])
	return append(out[:start+longestIdentity+1-len(sum)], sum[:]...)
}

func isShortNatural(v core.Value) bool {
	if len(v) > 15 {
		return false
	}
	_, is := rawjson.Digits(v)
	return is
}
