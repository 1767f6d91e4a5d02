package pipeline

import (
	"slices"

	"github.com/polyp-run/polyp/core"
)

// Fusion says how many actors share a stage on AWS.
type Fusion string

// The values of fuse.
const (
	// FuseNone gives each actor a stage of its own.
	FuseNone Fusion = "false"
	// FuseStateless runs an actor that keeps no state and calls nothing in its senders' stages.
	FuseStateless Fusion = "true"
	// FuseAll also puts actors that follow each other under one key in one stage.
	FuseAll Fusion = "all"
)

// Stage is a part of the graph that runs in one function and commits once. Its
// keys are spread over lanes.
type Stage struct {
	// Name is that of its first stateful host, or else of its first host. State
	// stays where it is for as long as the name and the number of lanes do.
	Name string
	// Handler is the actor type whose function and queue serve the stage.
	Handler string
	Lanes   int
	// Spans, if set, spread some of its keys over fewer lanes: see [Pipeline.WithSpans].
	Spans Spans
	// Actors run in it, and Outputs take its results. Both are upstream first. An output
	// that is a host is in both.
	Actors, Outputs []*Actor
	// Direct says that the input function commits the events of the stage's inputs
	// itself, with no queue in between.
	Direct bool
	// ByPosition says that it is the stage of an input that reads shards or objects. The input
	// function commits those to its lanes, and only built-in actors with no state run beside it.
	ByPosition bool
	// Timed says that one of its actors has a clock.
	Timed bool

	// has is indexed by Actor.Index, and covers Actors and Outputs.
	has []bool
	// keys are the paths by which its hosts are grouped.
	keys []string
}

// Has reports whether an actor runs in the stage, or is an output to which it sends.
func (s *Stage) Has(a *Actor) bool { return s.has[a.Index] }

// Previews reports whether an actor is on the way from an entry to this stage's
// host. The lane of its event can be known only by running it.
func (s *Stage) Previews(a *Actor) bool { return slices.Contains(a.previewedFor, s) }

// Stage returns the stage with this name, or nil.
func (p *Pipeline) Stage(name string) *Stage {
	if host := p.Actor(name); host != nil && host.Stage != nil && host.Stage.Name == name {
		return host.Stage
	}
	return nil
}

// StageFor returns the stage that takes what a link brings to an actor. An actor
// that is no host may run in several, and then it is the stage of the link's sender.
func (p *Pipeline) StageFor(to *Actor, link string) *Stage {
	for _, port := range to.Inputs {
		for _, l := range port.Links {
			if l.Name == link && !to.Host {
				return l.From.Stage
			}
		}
	}
	return to.Stage
}

// Handlers lists the actor types that have a function and a queue, upstream first.
func (p *Pipeline) Handlers() (types []string) {
	for _, a := range p.Actors {
		serves := a.IsEntry() || a.Host && a.Stage.Handler == a.Type.Name
		if serves && !slices.Contains(types, a.Type.Name) {
			types = append(types, a.Type.Name)
		}
	}
	return types
}

// ActorsOf lists the actors that run in the function of an actor type, upstream first.
func (p *Pipeline) ActorsOf(handler string) []*Actor {
	runs := make([]bool, len(p.Actors))
	for _, s := range p.Stages {
		for _, a := range s.Actors {
			// What a previewed entry does is done by the time its event reaches the stage.
			runs[a.Index] = runs[a.Index] || s.Handler == handler && (a.Host || !a.IsEntry())
		}
	}
	for _, entry := range p.Entries() {
		if entry.Type.Name == handler {
			runs[entry.Index] = true
			for a := entry; !a.Host; a = a.Links[0].To {
				runs[a.Index] = true
			}
		}
	}
	return p.where(func(a *Actor) bool { return runs[a.Index] })
}

// plan draws the stages.
func (p *Pipeline) plan() {
	for _, a := range p.Actors {
		a.Host = p.Fuse == FuseNone || a.IsEntry() || a.Stateful() || a.CallsOut() || a.NeedsStart() || a.Sorts
		if a.IsOutput() {
			a.Host = a.Sorts && a.Ordered() // a standard queue would not keep the order
		}
	}
	for _, entry := range p.where((*Actor).ByPosition) {
		hostCustomActors(entry)
	}
	var chains [][]*Actor
	for _, entry := range p.Entries() {
		if chain := p.previewable(entry); chain != nil {
			entry.Host, chains = false, append(chains, chain)
		}
	}
	for _, host := range p.Hosts() {
		s := p.stageToJoin(host)
		if s == nil {
			s = &Stage{Lanes: p.Lanes, ByPosition: host.ByPosition(), has: make([]bool, len(p.Actors))}
			if host.needsOneLane() {
				s.Lanes = 1
			}
			p.Stages = append(p.Stages, s)
		}
		if host.Grouped {
			s.keys = append(s.keys, host.byPort(Port.GroupBy)...)
		}
		s.include(host)
	}
	for _, chain := range chains {
		s := chain[len(chain)-1].Links[0].To.Stage
		s.include(chain[0])
		for _, a := range chain {
			a.previewedFor = append(a.previewedFor, s)
		}
	}
	for _, s := range p.Stages {
		p.finishStage(s)
	}
	p.shareHandler()
	p.findFeeders()
}

// hostCustomActors keeps them out of a stage that is read by position. A shard's batch does
// not say how often it has come, so an event that killed one there would block the shard.
func hostCustomActors(from *Actor) {
	for _, link := range from.Links {
		if link.To.Host = link.To.Host || !link.To.Builtin; !link.To.Host {
			hostCustomActors(link.To)
		}
	}
}

func (a *Actor) needsOneLane() bool { return a.Stateful() && !a.Grouped || a.IsOutput() }

// include adds an actor with all that follows it, up to the next hosts.
func (s *Stage) include(a *Actor) {
	if s.has[a.Index] = true; a.Stage == nil {
		a.Stage = s
	}
	for _, link := range a.Links {
		if !link.To.Host && !s.Has(link.To) {
			s.include(link.To)
		}
	}
}

// multiplier is a built-in stateless actor that may emit several results for one event.
type multiplier interface{ Multiplies() }

// previewable returns the actors from an entry up to the next host, if the input
// function can run them to find the one lane that needs an event. That saves the
// entry a stage of its own. They must be quick, give the same answer on a retry,
// and never make two events of one, since repeats are dropped before any fan-out.
// A file's contents are no part of the plan, so a retry may meet another table.
func (p *Pipeline) previewable(entry *Actor) (chain []*Actor) {
	for a := entry; a == entry || !a.Host; a = a.Links[0].To {
		_, multiplies := a.Type.Actor.(multiplier)
		if !a.Builtin || a.Stateful() || a.CallsOut() || a.ByPosition() || multiplies || len(a.Links) != 1 || a.Links[0].FromPort == LatePort ||
			a.TableFile != nil || a != entry && p.usesSecret(a, "params") {
			return nil
		}
		chain = append(chain, a)
	}
	return chain
}

// stageToJoin returns the stage that a host shares with those before it, or nil.
// The choice affects only cost: a result whose key is in another lane is sent there.
func (p *Pipeline) stageToJoin(host *Actor) *Stage {
	first := slices.IndexFunc(p.Stages, func(s *Stage) bool { return !s.ByPosition })
	if p.Fuse != FuseAll || first < 0 || host.ByPosition() {
		return nil
	}
	if p.Lanes == 1 {
		return p.Stages[first]
	}
	senders := slices.DeleteFunc(slices.Clone(p.Stages), func(s *Stage) bool { return !s.sendsTo(host) })
	if len(senders) != 1 || senders[0].ByPosition || !senders[0].sharesKeyWith(host) {
		return nil
	}
	return senders[0]
}

func (s *Stage) sendsTo(a *Actor) bool {
	return slices.ContainsFunc(a.Inputs, func(port Port) bool {
		return slices.ContainsFunc(port.Links, func(link *Link) bool { return s.Has(link.From) })
	})
}

func (s *Stage) sharesKeyWith(host *Actor) bool {
	if !host.Grouped {
		return !host.needsOneLane() || s.Lanes == 1
	}
	return len(s.keys) > 0 && !slices.ContainsFunc(host.Inputs, func(port Port) bool {
		return port.GroupBy() != keyField && !slices.Contains(s.keys, port.GroupBy())
	})
}

func (p *Pipeline) finishStage(s *Stage) {
	s.Actors = p.where(func(a *Actor) bool { return s.Has(a) && (a.Host || !a.IsOutput()) })
	s.Outputs = p.where(func(a *Actor) bool { return s.Has(a) && a.IsOutput() })
	first := slices.IndexFunc(s.Actors, (*Actor).Stateful)
	if first < 0 {
		first = slices.IndexFunc(s.Actors, func(a *Actor) bool { return a.Host })
	}
	s.Name, s.Handler = s.Actors[first].Name, s.Actors[first].Type.Name
	s.Timed = slices.ContainsFunc(s.Actors, (*Actor).HasClock)

	// Two invocations may commit to a direct stage at once, and each would make the other's outside calls.
	s.Direct = p.Fuse == FuseAll && s.Lanes == 1 && !s.ByPosition && slices.ContainsFunc(s.Actors, (*Actor).IsInput) &&
		!slices.ContainsFunc(s.Actors, func(a *Actor) bool { return is[core.Caller](a.Type) })
	if s.Direct {
		s.Handler = InputType.Name
	}
}
