package local_test

import (
	"testing"

	"github.com/polyp-run/polyp/internal/engine/local"
)

func twoInputs(t *testing.T) *timed {
	const params = "lateness: 0s, idle: 1s"
	return startTimed(t, timedInput("a", params)+", "+timedInput("b", params), both, local.Options{})
}

func TestIdleCountsFromTheFirstEventOfAnySource(t *testing.T) {
	for _, known := range []bool{false, true} {
		e := twoInputs(t)
		if known {
			e.input("b")
		}
		e.expect(day)
		e.send(e.input("a"), "10", "30")
		e.expect(day + 999)
		e.send(e.input("b"), "20", "40")
		e.expect(day+999, `{"t":10}`, `{"t":20}`)
	}
}

func TestASourceThatNeverSendsHoldsAnEndedFileBackOnlyForIdle(t *testing.T) {
	e := twoInputs(t)
	file := e.input("a")
	e.send(file, "10", "30")
	e.expect(0)
	e.End(file)
	e.expect(999)
	e.expect(1000, `{"t":10}`)
}
