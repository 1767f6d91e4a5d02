package core

import (
	"fmt"
	"strings"
)

// NameValue is one row of an ordered list of pairs.
type NameValue struct {
	Name  string `param:"name" label:"Name" doc:"The row's name."`
	Value Value  `param:"value" label:"Value" doc:"The row's value."`
}

// Point is a place on Earth, in degrees.
type Point struct {
	Lng float64 `param:"lng" label:"Longitude" doc:"Degrees east."`
	Lat float64 `param:"lat" label:"Latitude" doc:"Degrees north."`
}

// Extent is a parameter that may be a number of events or a duration.
type Extent struct {
	// N is the integer as written, or the duration in milliseconds.
	N int64
	// HasUnit says that it was written as a duration, such as 10s.
	HasUnit bool
}

// ParamError is a mistake in one parameter. Its text is in the actor's messages.
type ParamError struct {
	// Param says whose line to report: a name, a path below one such as
	// "ranges[2].name", or "" for the actor itself.
	Param  string
	ID     string
	Values []string
}

// Invalid returns a [ParamError].
func Invalid(param, id string, values ...string) error {
	return &ParamError{Param: param, ID: id, Values: values}
}

func (e *ParamError) Error() string {
	return fmt.Sprintf("%s: %s(%s)", e.Param, e.ID, strings.Join(e.Values, ", "))
}
