package actors

import "github.com/polyp-run/polyp/core"

// Windows on arrival time remember nothing once they are empty. So after the end
// of input has closed them early, later events simply open them again.

// arrivalWindow stamps each buffered event with its arrival time. Its timer is
// the end of the oldest event's next window, so empty windows cost nothing.
type arrivalWindow struct{ grid }

func (w *arrivalWindow) Handle(c core.Context, event core.Event) error {
	place := max(c.Now()-c.Origin(), 0)
	k := max(w.first(place), 0)
	if k > w.last(place) {
		return nil
	}
	if c.Buffer().Len() == 0 {
		c.WakeAt(c.Origin() + w.end(k))
	}
	c.Buffer().Append(c.Origin()+place, event)
	return nil
}

func (w *arrivalWindow) Wake(c core.Context) error {
	buffer, next := c.Buffer(), w.first(c.Now()-c.Origin())
	events, spent := make([]core.Event, 0, buffer.Len()), 0
	for i := range buffer.Len() {
		arrived, event := buffer.At(i)
		if arrived >= c.Now() {
			break
		}
		events = append(events, event)
		if arrived < c.Origin()+w.start(next) {
			spent++
		}
	}
	if len(events) > 0 {
		c.Emit(dataObject(events).keyed(c).event())
	}
	if buffer.Drop(spent); buffer.Len() > 0 {
		c.WakeAt(c.Origin() + w.end(next))
	}
	return nil
}

func (*arrivalWindow) Holding(c core.Context) int { return c.Buffer().Len() }

// arrivalAggregate places each event at its arrival time, counted from the origin.
type arrivalAggregate struct{ panedGrid }

func (w *arrivalAggregate) Handle(c core.Context, event core.Event) error {
	place := max(c.Now()-c.Origin(), 0)
	if w.first(place) > w.last(place) {
		return nil
	}
	if err := w.read(event); err != nil {
		return err
	}
	s := core.State[windowState](c)
	opens := len(s.Panes) == 0
	w.add(c, s, w.paneAt(s, place), event)
	if opens {
		s.raise(max(place, w.end(-1))) // there are no windows before window 0
		c.WakeAt(c.Origin() + w.end(w.next(s)))
	}
	return nil
}

func (w *arrivalAggregate) Wake(c core.Context) error {
	s := core.State[windowState](c)
	w.advance(c, s, c.Now()-c.Origin(), func(result object, k int64) {
		emitSpan(c, result, c.Origin()+w.start(k), c.Origin()+w.end(k))
	})
	if len(s.Panes) == 0 {
		*s = windowState{}
	} else {
		c.WakeAt(c.Origin() + w.end(w.next(s)))
	}
	return nil
}
