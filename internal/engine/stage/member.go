package stage

import (
	"context"
	"slices"
	"sync"
	"unsafe"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/step"
)

// member has some of a [team]'s keys, in a stage of its own. That runs the divided
// actor and the pure ones behind it, and the member is its [Driver].
type member struct {
	rounds  chan round
	parcels chan *parcel

	// These belong to the member's goroutine, while a round is open.
	ctx     context.Context
	actor   *pipeline.Actor
	stage   *Stage
	node    *node
	filling *parcel

	// The padding keeps the two goroutines out of each other's cache lines.
	_ [64]byte

	// These belong to the whole stage's goroutine. Outcomes is what is left of the parcel in hand.
	dealt, spent []step.Message
	inHand       *parcel
	outcomes     []outcome
	_            [64]byte
}

// round is a member's share of one.
type round struct {
	messages       []step.Message
	watermark, now int64
}

// parcel holds a stretch of a round's outcomes, of which there may be more than memory holds.
type parcel struct {
	outcomes []outcome
	weight   int
	// The rest is in the last parcel of a round: its memory, to be used again, and how far the clock got.
	last    bool
	spent   []step.Message
	reached int64
	err     error
}

const (
	parcelWeight = 64 << 10
	maxParcels   = 32
)

var spareParcels = sync.Pool{New: func() any { return new(parcel) }}

// outcome is a message that leaves a member, or a dead letter. At is the divided actor's time when that was.
type outcome struct {
	at int64
	// to is the index of the message's actor or the letter's.
	to      int
	message step.Message
	letter  *step.DeadLetter
}

// before needs no more than the stamp for those of one time, as timers go by key and then events by stamp.
func (o *outcome) before(other *outcome) bool {
	return o.at < other.at || o.at == other.at && o.message.Stamp.Compare(&other.message.Stamp) < 0
}

func newMember(ctx context.Context, whole *Stage, actor *pipeline.Actor) *member {
	m := &member{rounds: make(chan round, maxOpenRounds+1), parcels: make(chan *parcel, maxParcels), ctx: ctx, actor: actor}
	m.filling = new(parcel)
	config := whole.Config
	config.Actors = slices.DeleteFunc(slices.Clone(config.Actors[actor.Index:]), func(a *pipeline.Actor) bool { return a != actor && !isPure(a) })
	config.Workers, config.Driver = make(Workers, len(config.Workers)), m
	m.stage = New(config, Progress{Clock: step.Clock{Now: whole.Now(), Due: step.Never}})
	m.node = &m.stage.nodes[actor.Index]
	// Its one clock is told the watermark, and follows no feeder.
	m.stage.clocked, m.node.time.feeders, m.node.time.told = []*node{m.node}, nil, true
	return m
}

func (m *member) begin(watermark, now int64) {
	m.rounds <- round{m.dealt, watermark, now}
	m.dealt, m.spent = m.spent[:0], nil
}

// await reports whether the round that is being merged has more outcomes.
func (m *member) await() bool {
	for len(m.outcomes) == 0 && (m.inHand == nil || !m.inHand.last) {
		m.inHand.recycle()
		m.inHand = <-m.parcels
		m.outcomes = m.inHand.outcomes
	}
	return len(m.outcomes) > 0
}

// finishRound follows an await that reported false.
func (m *member) finishRound() (reached int64) {
	reached, m.spent = m.inHand.reached, m.inHand.spent
	m.inHand.recycle()
	m.inHand = nil
	return reached
}

func (p *parcel) recycle() {
	if p != nil {
		clear(p.outcomes)
		*p = parcel{outcomes: p.outcomes[:0]}
		spareParcels.Put(p)
	}
}

func (m *member) run() {
	for r := range m.rounds {
		for i := range r.messages {
			m.stage.dispatch(m.node, &r.messages[i])
		}
		clear(r.messages)
		m.stage.Tell(m.actor, r.watermark)
		err := m.stage.Advance(r.now)
		p := m.filling
		p.last, p.spent, p.reached, p.err = true, r.messages, m.node.time.Now, err
		m.post()
	}
}

func (m *member) post() {
	full := m.filling
	m.filling = spareParcels.Get().(*parcel)
	m.parcels <- full
}

// add returns a new outcome, to be filled at once.
func (m *member) add(to *pipeline.Actor, weight int) *outcome {
	if m.filling.weight >= parcelWeight {
		m.post()
	}
	p := m.filling
	p.outcomes, p.weight = append(p.outcomes, outcome{at: m.node.lane.Now(), to: to.Index}), p.weight+weight+int(unsafe.Sizeof(outcome{}))
	return &p.outcomes[len(p.outcomes)-1]
}

func (m *member) Before(unit Unit) (Terms, error) {
	if unit.Kind == Timer {
		return Terms{}, m.ctx.Err()
	}
	return Terms{}, nil
}

func (m *member) Takes(to *pipeline.Actor, _ *step.Message) bool {
	return to == m.actor || m.stage.nodes[to.Index].transforms
}

func (m *member) Forward(to *pipeline.Actor, message *step.Message) {
	m.add(to, len(message.Event)).message = *message
}

func (m *member) SetAside(letter step.DeadLetter) {
	o := m.add(m.stage.Pipeline.Actor(letter.Actor), letter.Weight())
	o.letter, o.message.Stamp = &letter, letter.Stamp
}

// A member commits nothing, and takes no output and no actor that calls out.

func (*member) After() error                                     { return nil }
func (*member) Output(*pipeline.Actor, *step.Message)            {}
func (*member) Ask(*Call) *Answer                                { return nil }
func (*member) Show(*pipeline.Actor, string) (core.Event, error) { return nil, nil }
