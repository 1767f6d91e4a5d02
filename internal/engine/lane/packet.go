package lane

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"

	"github.com/polyp-run/polyp/internal/engine/codec"
	"github.com/polyp-run/polyp/internal/engine/stage"
	"github.com/polyp-run/polyp/internal/engine/step"
)

// packet is the body of a message to a lane. It is one of: parcels from a lane,
// parcels from a source, a wake-up, a command, a probe, a tick, or a pointer to a larger packet.
type packet struct {
	// From is set if a lane sent the packet.
	From    *sender    `cbor:"1,keyasint,omitempty"`
	V1      []v1Parcel `cbor:"2,keyasint,omitempty"`
	Wake    *wake      `cbor:"3,keyasint,omitempty"`
	Command *command   `cbor:"4,keyasint,omitempty"`
	Blob    string     `cbor:"5,keyasint,omitempty"`
	// Epoch is the one under which the parcels were addressed, or the probe sent.
	Epoch   uint64   `cbor:"6,keyasint,omitempty"`
	Parcels []parcel `cbor:"7,keyasint,omitempty"`
	Probe   bool     `cbor:"8,keyasint,omitempty"`
	// To names the lane of a command, which may have to wait on the timer queue.
	To string `cbor:"9,keyasint,omitempty"`
	// Sightings come from a timed source, with or without parcels.
	Sightings []sighting `cbor:"10,keyasint,omitempty"`
	Tick      *tick      `cbor:"11,keyasint,omitempty"`
	// Request is an operator's, to the timer function.
	Request *request `cbor:"50,keyasint,omitempty"`

	// Queued is when its events began to wait. It is sent for those of a backlog, which would otherwise look like
	// one burst, and for any others it is the message's time. AtSource says that their input is short of concurrency.
	Queued   int64 `cbor:"60,keyasint,omitempty"`
	AtSource bool  `cbor:"62,keyasint,omitempty"`
	// Sizing is what an order for a resize asks for.
	Sizing *sizing `cbor:"61,keyasint,omitempty"`
	// Step is in each order too, and is all of it if the file fixes the number of lanes.
	Step *moveStep `cbor:"63,keyasint,omitempty"`

	// stretch is never sent: the input function commits it itself.
	stretch *stretch
}

// sender places a packet in the sequence from one lane to another.
type sender struct {
	_    struct{} `cbor:",toarray"`
	Lane string
	// Incarnation tells a lane whose state was reset from its former self.
	Incarnation uint64
	Sequence    uint64
}

// parcel is one thing for an actor: a message, an event that cannot be read, or, in
// a handover, an outside call.
type parcel struct {
	Actor   string           `cbor:"1,keyasint"`
	Message *step.Message    `cbor:"2,keyasint,omitempty"`
	Letter  *step.DeadLetter `cbor:"3,keyasint,omitempty"`
	Call    *stage.Call      `cbor:"4,keyasint,omitempty"`

	// Mark identifies an event from a source, in whichever lane. SourceID is its id,
	// and is there only if version 1 may have seen the event.
	Mark     *mark  `cbor:"6,keyasint,omitempty"`
	SourceID string `cbor:"7,keyasint,omitempty"`
	// Rank orders the messages that a handover moves, and then Place does: where each first
	// waited. They are empty for any other parcel.
	Rank  uint16 `cbor:"8,keyasint,omitempty"`
	Place string `cbor:"10,keyasint,omitempty"`

	// laneMark identifies a parcel that can come again only to the same lane.
	laneMark *mark
}

func (p parcel) weight() int {
	const overhead = 64
	switch {
	case p.Message != nil:
		return len(p.Message.Event) + len(p.Message.Key) + p.Message.Past.Weight() + overhead
	case p.Letter != nil:
		return len(p.Letter.Body) + len(p.Letter.Key) + len(p.Letter.Cause) + overhead
	}
	return len(p.Call.Request) + len(p.Call.Message.Event) + overhead
}

func (p parcel) check() error {
	contents := 0
	for _, has := range []bool{p.Message != nil, p.Letter != nil, p.Call != nil} {
		if has {
			contents++
		}
	}
	if contents != 1 || p.Mark != nil && p.Message == nil && p.Letter == nil {
		return errors.New("a parcel is malformed")
	}
	return nil
}

func (p *packet) check() error {
	if err := p.Sizing.check(); err != nil {
		return err
	}
	for _, parcel := range p.Parcels {
		if err := parcel.check(); err != nil {
			return err
		}
		if p.From == nil && parcel.Mark == nil && parcel.laneMark == nil {
			return errors.New("a parcel has no identity")
		}
	}
	if len(p.Parcels)+len(p.Sightings) == 0 && p.Tick == nil && p.Wake == nil && p.Command == nil && p.Request == nil && p.Blob == "" && !p.Probe {
		return errors.New("it is empty")
	}
	return nil
}

// routed is a parcel with its lane.
type routed struct {
	parcel
	to ID
}

// eachPacket packs parcels by lane, keeping their order.
func (t Tuning) eachPacket(all []routed, yield func(ID, []parcel) error) error {
	for _, group := range groupBy(all, func(r routed) ID { return r.to }) {
		var parcels []parcel
		weight := 0
		for i, r := range group {
			parcels, weight = append(parcels, r.parcel), weight+r.weight()
			if i+1 < len(group) && weight+group[i+1].weight() <= t.PacketBytes {
				continue
			}
			if err := yield(r.to, parcels); err != nil {
				return err
			}
			parcels, weight = nil, 0
		}
	}
	return nil
}

// addressed is a message with its queue.
type addressed struct {
	to      Address
	message Outgoing
}

// sendAll sends messages queue by queue, in order within each.
func (r *Runtime) sendAll(ctx context.Context, all ...addressed) error {
	refused := Refused{}
	for _, group := range groupBy(all, func(a addressed) Address { return a.to }) {
		messages := make([]Outgoing, len(group))
		for i, a := range group {
			messages[i] = a.message
		}
		err := r.Sender.Send(ctx, group[0].to, messages)
		if some, forGood := errors.AsType[Refused](err); forGood {
			maps.Copy(refused, some)
		} else if err != nil {
			return err
		}
	}
	if len(refused) > 0 {
		return refused
	}
	return nil
}

// Base64 is there because SQS takes only some characters.
func packetText(sealed []byte) string { return base64.StdEncoding.EncodeToString(sealed) }

// packetMessage wraps a sealed packet for a lane's queue, through a blob if it is too large.
func (r *Runtime) packetMessage(ctx context.Context, to Address, lane ID, id string, sealed []byte) (addressed, error) {
	if base64.StdEncoding.EncodedLen(len(sealed)) > r.Sender.MaxBody(to) {
		if err := r.Blobs.Put(ctx, id, sealed); err != nil {
			return addressed{}, err
		}
		sealed = codec.Seal(packet{Blob: id, To: lane.String()})
	}
	if to.Kind == TimerQueue {
		return addressed{to, Outgoing{Body: packetText(sealed)}}, nil
	}
	return addressed{to, Outgoing{ID: id, Group: lane.String(), Body: packetText(sealed)}}, nil
}

// errCorrupt marks a packet that no build could read.
var errCorrupt = errors.New("corrupt packet")

func parsePacket(body string, to ID) (*packet, error) {
	sealed, err := base64.StdEncoding.DecodeString(body)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errCorrupt, err)
	}
	return unsealPacket(sealed, to)
}

func unsealPacket(sealed []byte, to ID) (*packet, error) {
	var p packet
	err := codec.Unseal(sealed, &p)
	if errors.Is(err, codec.ErrVersion) {
		// It may be from a newer build, so it stays in its queue for that build.
		return nil, stuck(fmt.Errorf("a packet has an %w", err))
	}
	if err == nil {
		p.upgrade(to)
		err = p.check()
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errCorrupt, err)
	}
	return &p, nil
}

// openRecord reads a record's packet. A corrupt one becomes a dead letter of its lane.
func (r *Runtime) openRecord(ctx context.Context, id ID, record Record) (*packet, error) {
	p, err := parsePacket(record.Body, id)
	if err == nil && p.Blob != "" {
		var sealed []byte
		if sealed, err = r.Blobs.Get(ctx, p.Blob); err == nil {
			p, err = unsealPacket(sealed, id)
		}
	}
	if errors.Is(err, errCorrupt) || errors.Is(err, ErrNoBlob) {
		letter := step.DeadLetter{Actor: id.Stage, Cause: inLane(id, err).Error(), Body: []byte(record.Body), At: r.now()}
		return &packet{Parcels: []parcel{{Actor: id.Stage, Letter: &letter, laneMark: markOf(record.Sent, record.ID)}}}, nil
	}
	if err != nil {
		return nil, err
	}
	p.Queued = cmp.Or(p.Queued, record.Sent)
	return p, nil
}
