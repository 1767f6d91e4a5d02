package actors

// windowState is what a key remembers beside its buffer. Each windowing uses
// only some of it.
type windowState struct {
	// Skip is how many more events fall in the gap between two count windows.
	Skip int64 `cbor:"1,keyasint,omitempty"`
	// Position is the place of the next event among aggregating count windows.
	Position int64 `cbor:"2,keyasint,omitempty"`
	// Watermark is the place that all emitted windows end at or before. It has a
	// meaning only while Begun.
	Watermark int64 `cbor:"3,keyasint,omitempty"`
	Begun     bool  `cbor:"4,keyasint,omitempty"`
	// Emitted is the end of the last session emitted on event time, if AnyEmitted.
	Emitted    int64 `cbor:"5,keyasint,omitempty"`
	AnyEmitted bool  `cbor:"6,keyasint,omitempty"`

	// Panes are in order of Start, and none is empty.
	Panes []pane `cbor:"7,keyasint,omitempty"`
	// Serial numbers the next event, and Dropped is the serial of the buffer's oldest.
	Serial  int64 `cbor:"8,keyasint,omitempty"`
	Dropped int64 `cbor:"9,keyasint,omitempty"`
	// Retired counts the panes removed since the buffer was last trimmed.
	Retired int `cbor:"10,keyasint,omitempty"`
}

// raise moves the watermark, which never goes back.
func (s *windowState) raise(watermark int64) {
	if !s.Begun || watermark > s.Watermark {
		s.Watermark, s.Begun = watermark, true
	}
}
