package expression

import (
	"fmt"
	"strings"
	"testing"

	"github.com/polyp-run/polyp/core"
)

// A field in a list of its own is out of a glance's sight, and means the same.
func TestAGlanceGivesWhatAnEvaluationGives(t *testing.T) {
	long := strings.Repeat("a", 70)
	fields := []string{
		`0`, `-0`, `7`, `7.0`, `7.5`, `-7`, `7e0`, `9007199254740993`, `1e999`, `null`, `true`, `[7]`, `{}`,
		`"7"`, `""`, `"a"`, `"\u0061"`, `"b"`, `"a\\"`, `"a\""`, `"\n"`, `"` + long + `"`,
	}
	literals := []string{`0`, `7`, `7.5`, `9007199254740992`, `nil`, `true`, `"7"`, `""`, `"a"`, `"a\\"`, `"a\\\\"`, `'a"'`, `"\\n"`, `"\n"`, `"` + long + `"`}
	outcome := func(source, event string) string {
		x, err := compile(source)
		if err != nil {
			return "invalid"
		}
		truth, err := x.testOn(core.Event(event))
		value, _ := x.Value()
		return fmt.Sprint(truth, err != nil, string(value))
	}
	for _, operator := range []string{"==", "!=", "<", "<=", ">", ">="} {
		for _, literal := range literals {
			for _, field := range fields {
				for _, form := range []string{"%[1]s", "%[1]s && n > 1", "n > 3 || %[1]s"} {
					event, rest := `{"x":`+field+`,"n":2}`, " "+operator+" "+literal
					glanced, evaluated := fmt.Sprintf(form, "x"+rest), fmt.Sprintf(form, "[x][0]"+rest)
					if got, want := outcome(glanced, event), outcome(evaluated, event); got != want {
						t.Errorf("%s on %s gives %s, want %s", glanced, event, got, want)
					}
				}
			}
		}
	}
}
