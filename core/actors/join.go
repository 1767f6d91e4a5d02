package actors

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/polyp-run/polyp/core"
)

var joinType = core.ActorType{
	Name:    "join",
	Summary: "Combines events from several ports into one, as its fire patterns say.",
	Actor:   &join{},
}

type join struct {
	Names []string `param:"ports" label:"Ports" doc:"The names of the input ports, which are also the result's fields."`
	Keep  []string `param:"keep" label:"Kept ports" default:"[]" doc:"Ports that hold only their latest message, which a firing reads without taking."`

	quoted []string
	many   []bool
}

func (j *join) Ports() []core.Port {
	ports := make([]core.Port, len(j.Names))
	for i, name := range j.Names {
		ports[i] = core.Port{Name: name, Keep: slices.Contains(j.Keep, name)}
	}
	return ports
}

func (j *join) Validate(setup core.Setup) error {
	if len(j.Names) == 0 {
		return core.Invalid("ports", "block_msg_join_noPorts")
	}
	var errs []error
	for i, name := range j.Names {
		param := fmt.Sprintf("ports[%d]", i)
		switch {
		case name == "":
			errs = append(errs, core.Invalid(param, "block_msg_join_emptyPort"))
		case slices.Contains(j.Names[:i], name):
			errs = append(errs, core.Invalid(param, "block_msg_join_repeatedPort", name))
		case name == "key" && setup.Grouped:
			errs = append(errs, core.Invalid(param, "block_msg_join_keyPort"))
		}
	}
	for i, name := range j.Keep {
		if !slices.Contains(j.Names, name) {
			errs = append(errs, core.Invalid(fmt.Sprintf("keep[%d]", i), "block_msg_join_unknownKeep", name, strings.Join(j.Names, ", ")))
		}
	}
	if !slices.ContainsFunc(j.Ports(), func(p core.Port) bool { return !p.Keep }) {
		errs = append(errs, core.Invalid("keep", "block_msg_join_keepsAll"))
	}
	return errors.Join(errs...)
}

func (j *join) Init(setup core.Setup) {
	for _, name := range j.Names {
		j.quoted = append(j.quoted, quote(name))
		j.many = append(j.many, setup.Many[name])
	}
}

func (j *join) Fire(c core.Context, firing core.Firing) error {
	size := 0
	for _, events := range firing {
		size += listSize(events)
	}
	result := newObject(size)
	for i, events := range firing {
		switch {
		case j.many[i]:
			result = result.list(j.quoted[i], events)
		case len(events) == 0:
			result = result.value(j.quoted[i], nil)
		default:
			result = result.value(j.quoted[i], core.Value(events[0]))
		}
	}
	c.Emit(result.keyed(c).event())
	return nil
}
