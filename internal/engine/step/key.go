package step

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode/utf8"
	"unsafe"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/rawjson"
)

// KeyOf returns the key under which an event goes to an input port. Where the
// actor is not grouped, the event keeps the key that it has.
func KeyOf(to *pipeline.Actor, port int, event core.Event, inherited string) (string, error) {
	if !to.Grouped {
		return inherited, nil
	}
	input := &to.Inputs[port]
	if input.KeyList != nil {
		return keyOfFields(input.KeyList, event)
	}
	value := event.Get(input.Key)
	if value.IsNull() {
		return "", noKey(input.Key, value)
	}
	if to.KeyForm != pipeline.ListKey {
		if key, plain := rawjson.PlainKey(value); plain {
			return unsafe.String(unsafe.SliceData(key), len(key)), nil
		}
		return rawjson.Key(value), nil
	}
	if key, length := keyOfList(value); length == to.KeyLength() {
		return key, nil
	}
	return "", fmt.Errorf("the key field %q is %s, and the other ports' keys are lists of %d values", input.Key, rawjson.Excerpt(value), to.KeyLength())
}

func noKey(path core.Path, value core.Value) error {
	return fmt.Errorf("the key field %q is %s", path, rawjson.Kind(value))
}

// keyRoom is how long a list may be and still be spelt on the stack.
const keyRoom = 256

func keyOfFields(paths []core.Path, event core.Event) (string, error) {
	key := make([]byte, 0, keyRoom)
	for _, path := range paths {
		value := event.Get(path)
		if value.IsNull() {
			return "", noKey(path, value)
		}
		key = appendKeyPart(append(key, ','), value)
	}
	key[0] = '['
	return string(append(key, ']')), nil
}

// keyOfList gives the length 0 for a value that is no list.
func keyOfList(list core.Value) (_ string, length int) {
	key := append(make([]byte, 0, keyRoom), '[')
	for value := range list.Elements() {
		if length++; length > 1 {
			key = append(key, ',')
		}
		key = appendKeyPart(key, value)
	}
	return string(append(key, ']')), length
}

// appendKeyPart spells a value by the key that it would be alone, so 7, 7.0 and "7" all
// give 7. The spelling is canonical, so that the list is its own key further on.
// Keys are stored and hashed to lanes, so it must not change.
func appendKeyPart(key []byte, value core.Value) []byte {
	switch {
	case isBare(value):
		return append(key, value...)
	case value[0] == '{' || value[0] == '[' || value[0] == 'n':
		return append(key, rawjson.Key(value)...)
	case value[0] != '"' || !isPlainString(value):
		text := rawjson.Key(value)
		if isBare([]byte(text)) {
			return append(key, text...)
		}
		return rawjson.AppendQuote(key, text)
	case isBare(value[1 : len(value)-1]):
		return append(key, value[1:len(value)-1]...)
	}
	return append(key, value...)
}

// isPlainString reports whether a JSON string is canonical as it stands. 0xEF begins the
// two letters beyond ASCII that are always escaped.
func isPlainString(quoted []byte) bool {
	return bytes.IndexByte(quoted, '\\') < 0 && bytes.IndexByte(quoted, 0xEF) < 0
}

// isBare reports whether a text stands in a key without quotes: true, false, or a number in its
// canonical spelling. One beyond 2^53 is quoted, as it may be an id that a reader would round.
func isBare(text []byte) bool {
	const maxExact, maxLength = "9007199254740992", 64
	if len(text) == 0 || text[0] > '9' {
		return string(text) == "true" || string(text) == "false"
	}
	number := bytes.TrimPrefix(text, []byte("-"))
	whole := countDigits(number)
	switch fraction := number[whole:]; {
	case whole == 0 || whole > 1 && number[0] == '0' || len(text) > maxLength:
		return false
	case whole > len(maxExact) || whole == len(maxExact) && string(number[:whole]) > maxExact:
		return false
	case len(fraction) == 0:
		return string(text) != "-0"
	default:
		return len(fraction) > 1 && fraction[0] == '.' && countDigits(fraction[1:]) == len(fraction)-1 && text[len(text)-1] != '0'
	}
}

func countDigits(text []byte) (n int) {
	for n < len(text) && text[n]-'0' < 10 {
		n++
	}
	return n
}

// ParseKey returns the key that a person means by a text, who may spell a list in any way.
func ParseKey(actor *pipeline.Actor, text string) string {
	if actor.KeyForm == pipeline.TextKey {
		return text
	}
	if list := parseList(text); list != nil {
		text, _ = keyOfList(list)
	}
	return text
}

// parseList returns a JSON list as compact text, and nil for any other text.
func parseList(text string) core.Value {
	var list bytes.Buffer
	if json.Compact(&list, []byte(text)) != nil || list.Bytes()[0] != '[' || !utf8.ValidString(text) {
		return nil
	}
	return list.Bytes()
}

// keyValue returns a key as an actor's results carry it.
func keyValue(actor *pipeline.Actor, key string) core.Value {
	if actor.KeyForm == pipeline.ListKey || actor.KeyForm == pipeline.InheritedKey && isListKey(key) {
		return core.Value(key)
	}
	return core.Text(key)
}

func isListKey(key string) bool {
	list := parseList(key)
	return list != nil && rawjson.Key(list) == key
}

func (c *hookContext) KeyValue() core.Value {
	if !c.lane.actor.Grouped {
		return nil
	}
	return keyValue(c.lane.actor, c.slot.key)
}
