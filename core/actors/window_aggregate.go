package actors

import (
	"errors"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/core/actors/internal/aggregate"
)

// newContents compiles a window's aggregates and its until, of which it need have
// neither. It refuses the names that the window itself has taken.
func newContents(spec *core.Value, until string, taken map[string]bool, trailing bool) (contents, error) {
	k := contents{aggregates: &aggregate.Set{PanePerEvent: trailing}}
	if spec != nil {
		if err := addColumns(k.aggregates, *spec, taken); err != nil {
			return k, err
		}
	}
	if until != "" {
		if err := k.aggregates.SetUntil(until); err != nil {
			return k, core.Invalid("until", "block_msg_window_aggregateUntil", err.Error())
		}
	}
	return k, nil
}

func addColumns(set *aggregate.Set, spec core.Value, taken map[string]bool) error {
	var errs []error
	for name, value := range spec.Members() {
		param := "aggregate." + name
		if taken[name] {
			errs = append(errs, core.Invalid(param, "block_msg_window_aggregateName", name))
		}
		text, _ := value.Text()
		switch err := set.AddColumn(name, text); {
		case errors.Is(err, aggregate.ErrUnclosed):
			errs = append(errs, core.Invalid(param, "block_msg_window_aggregateUnclosed", name, excerpt(value)))
		case errors.Is(err, aggregate.ErrNoFunction):
			errs = append(errs, core.Invalid(param, "block_msg_window_aggregateFunction", name, excerpt(value), aggregate.Usage()))
		case err != nil:
			errs = append(errs, core.Invalid(param, "block_msg_window_aggregateInvalid", name, err.Error()))
		}
	}
	if len(errs) == 0 && !set.HasColumns() {
		return core.Invalid("aggregate", "block_msg_window_aggregateShape")
	}
	return errors.Join(errs...)
}

// keepsEvents reports whether a result is the window's events, for want of aggregates.
func (k contents) keepsEvents() bool { return !k.aggregates.HasColumns() }

func (k contents) readsTime() bool     { return k.aggregates.ReadsTime() }
func (k contents) fields() []core.Path { return k.aggregates.Fields() }

// read checks the event that add is about to take.
func (k contents) read(c core.Context, place int64, event core.Event) error {
	if !k.eventTime {
		place = 0 // the serial alone gives the order
	}
	return k.aggregates.Read(c, event, place, k.unsorted)
}

// completes reports whether until would hold of the pane at a place, with the event
// that was read last in it. It changes nothing.
func (k contents) completes(c core.Context, s *windowState, place int64) (bool, error) {
	if s.Newest.covers(place) {
		return k.aggregates.Completes(c, &s.Newest.Tally, s.Newest.Start, s.Newest.End, s.Serial+1)
	}
	var covering pane
	for p := range s.panes(c, place, s.Newest.End) {
		if p.covers(place) {
			covering = p
		}
		break
	}
	return k.aggregates.Completes(c, &covering.Tally, covering.Start, covering.End, s.Serial+1)
}

// merge adds a pane to a total.
func (k contents) merge(total, p *pane) { k.aggregates.Merge(&total.Tally, &p.Tally) }

// summary gives the aggregates of a pane, or of a total that has its window's bounds.
func (k contents) summary(c core.Context, total *pane) object {
	if k.earlier != nil {
		if gaps := core.State[windowState](c).Gaps; gaps != nil && total.Count > 0 {
			return k.aggregates.AppendWithGaps(newObject(k.aggregates.ResultSize()), c, &total.Tally, total.Start, total.End, *gaps)
		}
	}
	return k.aggregates.AppendResult(newObject(k.aggregates.ResultSize()), c, &total.Tally, total.Start, total.End)
}
