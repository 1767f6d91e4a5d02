package step

import (
	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/engine/codec"
)

// Message is an event on its way into an actor.
type Message struct {
	// Port is the input port, and Link the name of the link into it.
	Port, Link string
	// Key is what KeyOf gave. It may share memory with the event, so whoever keeps either for long copies it.
	Key    string
	Event  core.Event
	Origin Origin
	Stamp  Stamp
	Past   *Past
}

// A message is stored as an array, which leaves out a past that it lacks, and then a stamp.
type (
	untimedMessage struct {
		_               struct{} `cbor:",toarray"`
		Port, Link, Key string
		Event           core.Event
		Origin          Origin
	}
	timedMessage struct {
		_               struct{} `cbor:",toarray"`
		Port, Link, Key string
		Event           core.Event
		Origin          Origin
		Stamp           Stamp
	}
	wholeMessage struct {
		_               struct{} `cbor:",toarray"`
		Port, Link, Key string
		Event           core.Event
		Origin          Origin
		Stamp           Stamp
		Past            *Past
	}
)

// MarshalCBOR implements cbor.Marshaler.
func (m Message) MarshalCBOR() ([]byte, error) {
	if m.Past != nil {
		return codec.Encode(wholeMessage{Port: m.Port, Link: m.Link, Key: m.Key, Event: m.Event, Origin: m.Origin, Stamp: m.Stamp, Past: m.Past}), nil
	}
	if m.Stamp.Timed() {
		return codec.Encode(timedMessage{Port: m.Port, Link: m.Link, Key: m.Key, Event: m.Event, Origin: m.Origin, Stamp: m.Stamp}), nil
	}
	return codec.Encode(untimedMessage{Port: m.Port, Link: m.Link, Key: m.Key, Event: m.Event, Origin: m.Origin}), nil
}

// UnmarshalCBOR implements cbor.Unmarshaler.
func (m *Message) UnmarshalCBOR(data []byte) error {
	const arrayOfSix, arrayOfSeven = 0x86, 0x87
	switch data[0] {
	case arrayOfSeven:
		var w wholeMessage
		err := codec.Decode(data, &w)
		*m = Message{w.Port, w.Link, w.Key, w.Event, w.Origin, w.Stamp, w.Past}
		return err
	case arrayOfSix:
		var t timedMessage
		err := codec.Decode(data, &t)
		*m = Message{t.Port, t.Link, t.Key, t.Event, t.Origin, t.Stamp, nil}
		return err
	}
	var u untimedMessage
	err := codec.Decode(data, &u)
	*m = Message{Port: u.Port, Link: u.Link, Key: u.Key, Event: u.Event, Origin: u.Origin}
	return err
}
