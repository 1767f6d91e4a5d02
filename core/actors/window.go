package actors

import (
	"errors"
	"time"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/core/actors/internal/aggregate"
	"github.com/polyp-run/polyp/internal/engine/calendar"
	"github.com/polyp-run/polyp/internal/engine/instant"
)

var windowType = core.ActorType{
	Name:      "window",
	Summary:   "Gathers events by count, time, session or condition, and emits each window's events or their aggregates.",
	Actor:     &window{},
	Outputs:   []string{"late"},
	Stateful:  true,
	InPlace:   true,
	WakeAtEnd: true,
}

const (
	leastIdle = 5 * time.Minute
	// endless is the size of a count window that never fills.
	endless = 1 << 60
	// defaultEmptyFor is how many empty windows follow a key's last event.
	defaultEmptyFor = 1000
)

// window holds the parameters, and hands the work to the windowing that they choose.
type window struct {
	Method    string           `param:"method" label:"Method" options:"count=Number of events|time=Span of time|session=Burst of activity|trailing=The latest, on each event|all=All of a key's events" doc:"What bounds a window."`
	Number    *calendar.Length `param:"number" label:"Size" doc:"A window's length: in events, as a duration, or in weeks, months or years, as in 1w, 3mo and 1y. For a session, the gap of silence that ends it. Method all has none."`
	Sliding   *calendar.Length `param:"sliding" label:"Slide" doc:"How far each window starts after the one before. The default is number, so that windows neither overlap nor leave gaps."`
	Zone      *string          `param:"zone" label:"Time zone" doc:"The zone whose clock and calendar a time window follows, such as America/New_York. The default is UTC."`
	Offset    *calendar.Length `param:"offset" label:"Offset" doc:"How much later time windows start, such as 6h for days that begin at 06:00. It may be negative."`
	Aggregate *core.Value      `param:"aggregate" label:"Aggregates" doc:"Names, each with an aggregate such as count(), sum(price * qty) or countDistinct(user) where paid. The functions are count, countDistinct, approxDistinct, sum, avg, min, max, sd, percentile, first, last, list, minBy, maxBy and top. The result carries these instead of data, and no events are stored."`
	Emit      string           `param:"emit" label:"Emit" default:"close" doc:"When a window gives a result: at its close, also on each change, or also once in a duration such as 10s."`
	Until     *string          `param:"until" label:"Close when" semantic:"expression" doc:"A condition on the window's aggregates, such as sum(bytes) >= 1e6. The event that makes it true is the window's last."`
	OpenOn    *string          `param:"openOn" label:"Open on" semantic:"expression" doc:"A condition on an event, which opens the key's window. Events outside a window are dropped."`
	CloseAt   *string          `param:"closeAt" label:"Close at" semantic:"expression" doc:"An expression that gives, from an event, the last moment of its window. Null leaves that as it was."`
	ResetOn   *string          `param:"resetOn" label:"Reset on" semantic:"expression" doc:"A condition on an event, which empties the key's windows and is dropped."`
	Empty     bool             `param:"empty" label:"Emit empty windows" default:"false" doc:"Also emit the time windows with no events, from a key's first event on."`
	EmptyFor  *calendar.Length `param:"emptyFor" tunable:"true" label:"Empty windows for" doc:"How long a silent key goes on with empty windows: a number of windows, or a duration. The default is 1000 windows."`
	Partial   bool             `param:"partial" tunable:"true" label:"Emit partial window" default:"false" doc:"Close a key's incomplete window of method count or all at the end of input."`
	Timestamp *core.Path       `param:"timestamp" label:"Timestamp" doc:"A field with a time by which each key keeps a clock of its own. Without it, time is that of the source: its timestamp, or else arrival."`
	Unit      *string          `param:"unit" label:"Timestamp unit" options:"s=Seconds|ms=Milliseconds|us=Microseconds|ns=Nanoseconds" doc:"What a numeric timestamp or closeAt counts since the Unix epoch. Without it, 10, 16 or 19 digits before the point mean s, us or ns, and any other number is ms."`
	Lateness  *time.Duration   `param:"lateness" tunable:"true" label:"Lateness" doc:"How far a key's watermark stays behind its greatest timestamp. The default is 0."`
	Idle      *time.Duration   `param:"idle" tunable:"true" label:"Idle time" doc:"The silence, on the clock, after which a key's open windows close. The default is number plus lateness, and 5m at least."`

	// These come of the parameters, by compile.
	contents contents
	triggers triggers
	emission emission
	zone     *time.Location
	// earlier are the values that aggregate has had, oldest first.
	earlier []string

	windowing
}

// windowing is one way to cut a key's events into windows.
type windowing interface {
	core.Handler
	core.Waker
	core.Holder
}

func (w *window) size() calendar.Length { return valueOr(w.Number, calendar.Length{N: endless}) }

func (w *window) slide() calendar.Length { return valueOr(w.Sliding, w.size()) }

func valueOr[T any](given *T, fallback T) T {
	if given == nil {
		return fallback
	}
	return *given
}

// spansTime reports whether windows are stretches of time, as opposed to runs of events.
func (w *window) spansTime() bool {
	return w.Method == "time" || w.Method == "session" || w.Method == "trailing" && w.size().Unit != calendar.Plain
}

// onCalendar reports whether windows keep to the calendar, even where a run's periods begin at its start.
func (w *window) onCalendar() bool {
	return w.Zone != nil || w.Offset != nil || max(w.size().Unit, w.slide().Unit) >= calendar.Weeks
}

// steered reports whether an event can do more than join its windows.
func (w *window) steered() bool {
	return w.emission.runs() || w.Until != nil || w.triggers.any()
}

// neverCloses reports whether nothing but partial could close a window.
func (w *window) neverCloses() bool { return w.Number == nil && w.Until == nil && w.CloseAt == nil }

// KeepsOwnTime reports whether each key has a clock of its own.
func (w *window) KeepsOwnTime() bool { return w.Timestamp != nil }

// compile reads the parameters that are written in a language of their own.
func (w *window) compile(setup core.Setup) error {
	var errs [4]error
	w.emission, errs[0] = parseEmission(w.Emit)
	w.triggers, errs[1] = compileTriggers(w.ResetOn, w.OpenOn, w.CloseAt, w.unit())
	taken := map[string]bool{"key": setup.Grouped, "start": w.spansTime(), "end": w.spansTime(), "final": w.emission.runs()}
	w.contents, errs[2] = newContents(w.Aggregate, valueOr(w.Until, ""), taken, w.Method == "trailing")
	if w.zone, errs[3] = instant.Zone(valueOr(w.Zone, "UTC")); errs[3] != nil {
		w.zone, errs[3] = time.UTC, core.Invalid("zone", "block_msg_window_zone", excerpt(core.Text(*w.Zone)), errs[3].Error())
	}
	return errors.Join(errs[:]...)
}

func (w *window) unit() instant.Unit { return instant.Unit(valueOr(w.Unit, "")) }

func (w *window) DependsOn() core.Dependence {
	_ = w.compile(core.Setup{}) // Validate reports the mistakes
	emitsOnEvents := w.emission.onChange || w.Until != nil || !w.spansTime() && w.Number != nil
	emitsOnTimers := w.spansTime() || w.emission.period > 0 || w.CloseAt != nil
	switch {
	case w.KeepsOwnTime():
		return core.OnOrder
	case !emitsOnTimers && !w.triggers.expressions.ReadsTime() && !w.contents.readsTime():
		return core.OnOrder
	case !emitsOnTimers || w.Method == "trailing":
		return core.OnOrder | core.OnClock
	case emitsOnEvents:
		return core.OnSpanEvents
	case w.steered() || w.Aggregate == nil:
		return core.OnSpans | core.OnOrder
	}
	return core.OnSpans
}

// Reads lists the fields that the window's expressions name.
func (w *window) Reads() []core.Path {
	return append(w.contents.fields(), w.triggers.expressions.Fields()...)
}

// ClosesBy returns the field that closeAt is, if it is one field and nothing else.
func (w *window) ClosesBy() (field core.Path, unit instant.Unit, ok bool) {
	if t, _ := compileTriggers(nil, nil, w.CloseAt, w.unit()); t.closeAt != nil {
		field, ok = t.closeAt.Field()
	}
	return field, w.unit(), ok
}

// ReviseLayout says what the spelling of the parameters does not: that state outlives the edit
// from sum(cpu-load) to sum($env["cpu-load"]) and a change from one pace of running results to
// another, that until depends on the aggregates that it names, and that 1000 trailing events are not 1s.
func (w *window) ReviseLayout(facts map[string]string) {
	if spec, stored := facts["params.aggregate"]; stored {
		facts["params.aggregate"] = string(aggregate.WithPaths(core.Value(spec)))
		if w.Until != nil && w.compile(core.Setup{}) == nil && w.contents.aggregates.ReadByUntil() != "" {
			facts["what until reads"] = w.contents.aggregates.ReadByUntil()
		}
	}
	if e, _ := parseEmission(w.Emit); !e.runs() {
		delete(facts, "params.emit")
	} else if facts["params.emit"] = "running"; !w.spansTime() && w.CloseAt == nil {
		delete(facts, "clock") // only the pace is read from it
	}
	if w.Method == "trailing" && w.spansTime() {
		facts["params.number"] = instant.Length(w.size().Size())
	}
}

func (w *window) Init(setup core.Setup) {
	depends := w.DependsOn()
	if len(w.earlier) > 0 {
		w.contents = w.contentsAfterEdits()
	}
	timed := setup.Timed && depends.Has(core.OnSpans) && w.spansTime()
	w.contents.eventTime, w.contents.unsorted = timed || w.KeepsOwnTime(), timed && !depends.Has(core.OnOrder)
	w.contents.aggregates.OnePane = w.Method != "trailing" && w.slide() == w.size()
	w.triggers.timed = setup.Timed
	g := grid{size: w.size().Size(), slide: w.slide().Size()}
	// The plainest windows of events need no panes, and keep them in the buffer.
	plain := w.Aggregate == nil && !w.steered() && !w.Empty
	switch axis := w.axis(); {
	case w.Method == "trailing":
		w.windowing = &trailing{contents: w.contents, triggers: w.triggers, size: g.size, byTime: w.spansTime()}
	case w.KeepsOwnTime():
		w.windowing = &eventTime{cutting: w.cutting(g), eventClock: w.eventClock()}
	case plain && w.Method == "count":
		w.windowing = &countWindow{grid: g}
	case plain && axis == sinceOrigin:
		w.windowing = &arrivalWindow{g}
	default:
		w.windowing = w.driver(w.cutting(g))
	}
}

func (w *window) axis() axis {
	switch {
	case !w.spansTime():
		return ordinal
	case w.Method == "time" && !w.contents.eventTime && !w.onCalendar():
		return sinceOrigin
	}
	return sinceEpoch
}

func (w *window) cutting(g grid) cutting {
	if w.Method == "session" {
		return &sessions{contents: w.contents, gap: g.size}
	}
	paned := &panedGrid{tiling: g, contents: w.contents, axis: w.axis()}
	if w.onCalendar() {
		paned.tiling = calendar.NewGrid(w.size(), w.slide(), valueOr(w.Offset, calendar.Length{}), w.zone)
	}
	return paned
}

func (w *window) driver(cut cutting) *driver {
	d := &driver{
		cutting: cut, contents: w.contents, triggers: w.triggers, emission: w.emission,
		axis: w.axis(), slide: w.slide().Size(), hasUntil: w.Until != nil, partial: w.Partial, endless: w.neverCloses() && !w.Partial,
	}
	if w.Empty {
		length := valueOr(w.EmptyFor, calendar.Length{N: defaultEmptyFor})
		if d.gaps = (&gapFiller{panedGrid: cut.(*panedGrid), windows: length.N}); length.Unit != calendar.Plain {
			d.gaps.windows = (length.Size()-1)/d.slide + 1
		}
	}
	return d
}

func (w *window) eventClock() eventClock {
	size, lateness := w.size().Size(), valueOr(w.Lateness, 0).Milliseconds()
	clock := eventClock{
		field: *w.Timestamp, unit: w.unit(), lateness: lateness,
		reach: leastLeap.Milliseconds() + size + lateness, idle: max(size+lateness, leastIdle.Milliseconds()),
	}
	if w.Idle != nil {
		clock.idle = w.Idle.Milliseconds()
	}
	return clock
}

func (w *window) End(c core.Context) error {
	if ender, ok := w.windowing.(core.Ender); ok && (w.Partial || w.neverCloses() && !w.emission.runs()) {
		return ender.End(c)
	}
	return nil
}

// OwesOnlyByTimers spares the end of input a visit to each key of a window that never closes.
func (w *window) OwesOnlyByTimers() bool { return w.neverCloses() && !w.Partial && w.emission.runs() }

func (w *window) Show(c core.Context) core.Event {
	state := newObject(0).value(`"method"`, core.Text(w.Method))
	if w.Number != nil {
		state = state.length(`"number"`, w.size())
	}
	if w.Number != nil && w.Method != "trailing" {
		state = state.length(`"sliding"`, w.slide())
	}
	if w.Number == nil && w.Aggregate != nil {
		state = state.value(`"result"`, core.Value(w.contents.result(c, w.contents.open(c), 0, endless).event()))
	}
	return state.event()
}

func (o object) length(quotedName string, l calendar.Length) object {
	if l.Unit == calendar.Months {
		return o.value(quotedName, core.Text(l.String()))
	}
	return o.integer(quotedName, l.Size())
}
