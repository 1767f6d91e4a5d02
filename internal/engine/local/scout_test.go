package local_test

import (
	"testing"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/catalog"
	"github.com/polyp-run/polyp/internal/engine/local"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/stage"
	"github.com/polyp-run/polyp/internal/engine/step"
)

func TestAReportReplacesItsEventsOnlyIfTheEngineHasNoPartOfThem(t *testing.T) {
	const good, mapper = `{"t":1700000009000,"n":1,"l":[{"i":1}]}`, "map, params: {fields: {m: n + 1}}"
	for _, c := range []struct {
		actor, second string
		want          bool
	}{
		{mapper, good, true},
		{mapper, `{"t":1700000000000,"n":1}`, false},
		{mapper, `{"t":1700000009000,"n":"text"}`, false},
		{mapper, `{"n":1}`, false},
		{"filter, params: {where: n > 0}", good, false},
		{"split, params: {field: l}", good, false},
	} {
		p, err := pipeline.Load([]byte(`
actors:
  - {name: in, type: input, params: {timestamp: t, lateness: 1s}}
  - {name: first, type: `+c.actor+`}
  - {name: out, type: output}
links: [{from: in, to: first}, {from: first, to: out}]`), pipeline.Options{Builtins: catalog.Builtins()})
		if err != nil {
			t.Fatal(err)
		}
		e, err := local.New(t.Context(), p, local.Options{OnResult: func(local.Result) {}, OnDead: func(step.DeadLetter) {}})
		if err != nil {
			t.Fatal(err)
		}
		var report stage.Report
		scout, entry := stage.NewScout(p), p.Actor("in")
		for i, event := range []core.Event{core.Event(good), core.Event(c.second)} {
			scout.Run(&report, entry, event)
			if err := e.Take(e.Partition(entry, ""), event, step.Origin{}, 0, report.Findings[i]); err != nil {
				t.Fatal(err)
			}
		}
		if report.Replaced() != c.want {
			t.Errorf("%s, on %s: got %t", c.actor, c.second, !c.want)
		}
	}
}
