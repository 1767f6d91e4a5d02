package actors

import (
	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/core/actors/internal/number"
)

var sumType = core.ActorType{
	Name:    "sum",
	Summary: "Adds a field over all the events that a firing takes from its two ports.",
	Actor:   &sum{},
	Inputs:  []string{"a", "b"},
}

type sum struct {
	Field core.Path `param:"field" label:"Field" default:"value" doc:"The number to add up."`
}

func (s *sum) Admit(_ string, event core.Event) error {
	_, err := event.Number(s.Field)
	return err
}

func (s *sum) Fire(c core.Context, firing core.Firing) error {
	terms := make([]core.Value, 0, 2)
	for _, events := range firing {
		for _, event := range events {
			terms = append(terms, event.Get(s.Field))
		}
	}
	total, err := number.Sum(terms...)
	if err != nil {
		return err
	}
	c.Emit(newObject(0).value(`"value"`, total).keyed(c).event())
	return nil
}
