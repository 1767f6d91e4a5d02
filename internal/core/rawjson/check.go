package rawjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"
)

// Limits bound one JSON object.
type Limits struct{ Bytes, Depth int }

var (
	// EventLimits apply to what enters a pipeline.
	EventLimits = Limits{Bytes: 16 << 20, Depth: 128}
	// ResultLimits apply to what an actor emits, which may wrap many events.
	ResultLimits = Limits{Bytes: 64 << 20, Depth: 1024}
)

// Object checks that text is one JSON object within the limits, and returns it
// compact. The result may share text's memory.
func Object(text []byte, limits Limits) ([]byte, error) {
	if len(text) > limits.Bytes {
		return nil, fmt.Errorf("the event is %d bytes, and the limit is %d MiB", len(text), limits.Bytes>>20)
	}
	if !utf8.Valid(text) {
		return nil, errors.New("the event is not valid UTF-8")
	}
	if deeperThan(text, limits.Depth) {
		return nil, fmt.Errorf("the event is nested deeper than the limit of %d levels", limits.Depth)
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, text); err != nil {
		return nil, fmt.Errorf("the event is not valid JSON: %w", err)
	}
	if object := compact.Bytes(); object[0] != '{' {
		return nil, fmt.Errorf("the event is %s, not a JSON object", Kind(object))
	}
	return EscapeNoncharacters(compact.Bytes()), nil
}

// EscapeNoncharacters respells the two characters that JSON allows raw and SQS
// refuses. Doing so on entry keeps a local run and AWS byte for byte alike.
func EscapeNoncharacters(b []byte) []byte {
	if !bytes.Contains(b, []byte{0xEF, 0xBF}) {
		return b
	}
	b = bytes.ReplaceAll(b, []byte("\uFFFE"), []byte(`\ufffe`))
	return bytes.ReplaceAll(b, []byte("\uFFFF"), []byte(`\uffff`))
}

func deeperThan(b []byte, limit int) bool {
	for i, depth := 0, 0; i < len(b); i++ {
		switch b[i] {
		case '"':
			i = stringEnd(b, i) - 1
		case '{', '[':
			if depth++; depth > limit {
				return true
			}
		case '}', ']':
			depth--
		}
	}
	return false
}

// Kind names a value's type for a message, such as "an array".
func Kind(value []byte) string {
	if len(value) == 0 {
		return "missing"
	}
	switch value[0] {
	case '{':
		return "an object"
	case '[':
		return "an array"
	case '"':
		return "a string"
	case 't', 'f':
		return "a boolean"
	case 'n':
		return "null"
	}
	return "a number"
}
