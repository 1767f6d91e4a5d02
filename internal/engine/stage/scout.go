package stage

import (
	"slices"
	"unsafe"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/step"
)

// Scout runs ahead of a stage that holds a whole pipeline in memory, and may do so on
// another goroutine. It takes events through the actors whose results depend on nothing
// else, and finds the messages for the first that are not such. It has no effects, so
// whatever is unusual it leaves for the stage to do over.
type Scout struct {
	// workers has the scout's own copy of each actor that it runs.
	workers Workers
	// These are of the event in hand.
	report *Report
	timed  bool
}

// Report holds the findings for a run of events.
type Report struct {
	Findings []Findings
	leads    []lead
	weight   int
	// shares says that a message is a part of its event, and followed counts the findings that the stage has used.
	shares   bool
	followed int
	// fetched sums what Fetch has read, so that the compiler keeps the reading.
	fetched byte
}

// Findings are the messages that one event leads to, if it has been scouted.
type Findings struct {
	// report is nil for an event that has not been scouted.
	report *Report
	leads  []lead
}

// lead is what a message does not share with the event that led to it.
type lead struct {
	link      *pipeline.Link
	key, path string
	event     core.Event
}

// maxReport bounds the bytes of a report's messages, since a small event can give large results.
const maxReport = 4 << 20

// NewScout returns a scout with actors of its own.
func NewScout(p *pipeline.Pipeline) *Scout {
	s := &Scout{workers: make(Workers, len(p.Actors))}
	for i, actor := range p.Actors {
		if isPure(actor) && !s.workers.Of(actor).Transforms() {
			s.workers[i] = nil
		}
	}
	return s
}

// WorthScouting reports whether a scout would have any actor to run.
func WorthScouting(p *pipeline.Pipeline) bool {
	return slices.ContainsFunc(p.Actors, func(a *pipeline.Actor) bool {
		return a.IsEntry() && slices.ContainsFunc(a.Links, func(link *pipeline.Link) bool { return isPure(link.To) })
	})
}

// isPure trusts no custom actor, which may count or cache in its fields.
func isPure(a *pipeline.Actor) bool {
	return a.Builtin && a.Depends == 0 && !a.Stateful() && !a.Sorts && !a.CallsOut() && !a.IsOutput() && !a.IsEntry()
}

// Workers returns the scout's copies of the actors.
func (s *Scout) Workers() Workers { return s.workers }

// Reset empties a report and keeps its memory.
func (r *Report) Reset() { *r = Report{Findings: r.Findings[:0], leads: r.leads[:0]} }

// Replaced reports whether the stage has taken all events by their findings, and so has no part of the events themselves.
func (r *Report) Replaced() bool { return r.followed > 0 && r.followed == len(r.Findings) && !r.shares }

// Fetch reads the report in a tight loop, which is far the quickest way to bring it over from the scout's core.
func (r *Report) Fetch() {
	for i := range r.leads {
		lead := &r.leads[i]
		if r.fetched += lead.event[0] + lead.event[len(lead.event)-1]; lead.key != "" {
			r.fetched += lead.key[0]
		}
	}
	for i := range r.Findings {
		r.fetched += byte(len(r.Findings[i].leads))
	}
}

// Run adds an event's findings to a report. The stage uses them only if the entry passes its events on as they are.
func (s *Scout) Run(report *Report, entry *pipeline.Actor, event core.Event) {
	s.report, s.timed = report, entry.Timing != nil
	from := len(report.leads)
	if report.weight > maxReport || !s.try(entry, event) {
		report.Findings = append(report.Findings, Findings{})
		return
	}
	for i := from; i < len(report.leads); i++ {
		report.shares = report.shares || isPartOf(report.leads[i].event, event)
	}
	report.Findings = append(report.Findings, Findings{report, report.leads[from:]})
}

func isPartOf(part, whole []byte) bool {
	return uintptr(unsafe.Pointer(&part[0]))-uintptr(unsafe.Pointer(&whole[0])) < uintptr(len(whole))
}

func (s *Scout) try(entry *pipeline.Actor, event core.Event) (scouted bool) {
	defer func() {
		if !scouted {
			_ = recover() // the stage will meet the same panic, and explain it
		}
	}()
	return s.send(entry, event, "")
}

// send takes a result along an actor's links, as [Stage.send] would. Path is that of its stamp. It reports false to give up.
func (s *Scout) send(from *pipeline.Actor, event core.Event, path string) bool {
	copies := 0
	for _, link := range from.Links {
		if link.FromPort != pipeline.MainOutput {
			continue
		}
		along := path
		if copies > 0 {
			along = s.stamp(path).Along(from, copies).Path
		}
		copies++
		worker := s.workers[link.To.Index]
		if worker == nil || s.timed && !link.To.Timed {
			if !s.report.add(link, event, along) {
				return false
			}
			continue
		}
		results, plain := worker.Transform(event)
		for i := 0; plain && i < len(results); i++ {
			own := along
			if i > 0 {
				own = s.stamp(along).Result(link.To, i).Path
			}
			plain = s.send(link.To, results[i], own)
		}
		if !plain {
			return false
		}
	}
	return true
}

// stamp returns a stand-in for the event's stamp, which serves only to extend a path.
func (s *Scout) stamp(path string) step.Stamp {
	if !s.timed {
		return step.Stamp{}
	}
	return step.Stamp{Rank: 1, Path: path}
}

func (r *Report) add(link *pipeline.Link, event core.Event, path string) bool {
	key, err := step.KeyOf(link.To, link.ToPort, event, "")
	r.leads, r.weight = append(r.leads, lead{}), r.weight+len(event)+messageOverhead
	last := &r.leads[len(r.leads)-1]
	last.link, last.key, last.path, last.event = link, key, path, event
	return err == nil && r.weight <= maxReport
}

// Expect tells the actors with many keys of the next few events' findings. It changes no result.
func (s *Stage) Expect(next []Findings) {
	for _, n := range s.stateful {
		if !n.lane.Cold() || n.time != nil && n.time.sorts {
			continue
		}
		keys := s.keys[:0]
		for i := range next {
			for j := range next[i].leads {
				if lead := &next[i].leads[j]; lead.link.To == n.actor && len(keys) < cap(keys) {
					keys = append(keys, step.HashOf(lead.key))
				}
			}
		}
		n.lane.Warm(keys)
	}
}

// follow delivers what a scout has found for a message.
func (s *Stage) follow(cause *step.Message, found Findings) {
	found.report.followed++
	for i := range found.leads {
		lead := &found.leads[i]
		n := &s.nodes[lead.link.To.Index]
		m := &n.message
		m.Port, m.Link, m.Key, m.Event = n.actor.Inputs[lead.link.ToPort].Name, lead.link.Name, lead.key, lead.event
		// Field by field, since a wide copy of what was just written waits for all earlier writes.
		m.Origin.File, m.Origin.Line = cause.Origin.File, cause.Origin.Line
		m.Stamp.Time, m.Stamp.Rank, m.Stamp.Position, m.Stamp.Path = cause.Stamp.Time, cause.Stamp.Rank, cause.Stamp.Position, lead.path
		s.dispatch(n, m)
	}
}
