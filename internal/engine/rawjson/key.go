package rawjson

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Key returns a string's contents, or the canonical spelling of any other value.
// Keys are stored and hashed to lanes, so this spelling must not change.
func Key(value []byte) string {
	if key, plain := PlainKey(value); plain {
		return string(key)
	} else if value[0] == '"' {
		return exactText(value)
	}
	return string(appendCanonical(nil, value))
}

// PlainKey returns the part of a value that is its key, if it has one. Most do.
func PlainKey(value []byte) (key []byte, plain bool) {
	if value[0] == '"' {
		return value[1 : len(value)-1], bytes.IndexByte(value, '\\') < 0
	}
	return value, len(value) <= maxPadding && pastDigits(value, 0) == len(value)
}

// appendCanonical gives equal values equal bytes: one spelling for each number
// and string, and members in the order of their names.
func appendCanonical(dst, value []byte) []byte {
	switch value[0] {
	case '"':
		return AppendQuote(dst, exactText(value))
	case '{':
		return appendSortedMembers(dst, value)
	case '[':
		dst = append(dst, '[')
		for i := 1; i < len(value)-1; {
			if i > 1 {
				dst = append(dst, ',')
			}
			end := End(value, i)
			dst, i = appendCanonical(dst, value[i:end]), end+1
		}
		return append(dst, ']')
	case 't', 'f', 'n':
		return append(dst, value...)
	}
	if d, ok := ParseDecimal(value); ok {
		return d.appendTo(dst)
	}
	return append(dst, value...)
}

func appendSortedMembers(dst, object []byte) []byte {
	type member struct {
		name  string
		value []byte
	}
	var members []member
	for i := 1; i < len(object)-1; {
		colon := End(object, i)
		end := End(object, colon+1)
		members, i = append(members, member{exactText(object[i:colon]), object[colon+1 : end]}), end+1
	}
	slices.SortStableFunc(members, func(a, b member) int { return strings.Compare(a.name, b.name) })
	dst = append(dst, '{')
	for i, m := range members {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendCanonical(append(AppendQuote(dst, m.name), ':'), m.value)
	}
	return append(dst, '}')
}

// exactText is Unquote, except that half of a surrogate pair does not become
// U+FFFD. It takes the three bytes that UTF-8 would give it, as in WTF-8, which no
// valid text has. AppendQuote turns them back into the escape.
func exactText(quoted []byte) string {
	rest := quoted[1 : len(quoted)-1]
	if bytes.IndexByte(rest, '\\') < 0 {
		return string(rest)
	}
	text := make([]byte, 0, len(rest))
	for len(rest) > 0 {
		r, next := escapedUnit(rest), escapedUnit(rest[min(unitEscape, len(rest)):])
		switch pair := utf16.DecodeRune(r, next); {
		case rest[0] != '\\':
			text, rest = append(text, rest[0]), rest[1:]
		case r < 0:
			text, rest = append(text, "\"\\/\b\f\n\r\t"[strings.IndexByte(`"\/bfnrt`, rest[1])]), rest[2:]
		case pair != utf8.RuneError:
			text, rest = utf8.AppendRune(text, pair), rest[2*unitEscape:]
		case utf16.IsSurrogate(r):
			text, rest = append(text, 0xED, 0x80|byte(r>>6)&0x3F, 0x80|byte(r)&0x3F), rest[unitEscape:]
		default:
			text, rest = utf8.AppendRune(text, r), rest[unitEscape:]
		}
	}
	return string(text)
}

const unitEscape = len(`\u0000`)

// escapedUnit returns the code unit of a \u escape at the start of b, or -1.
func escapedUnit(b []byte) rune {
	if len(b) < unitEscape || b[0] != '\\' || b[1] != 'u' {
		return -1
	}
	unit, _ := strconv.ParseUint(string(b[2:unitEscape]), 16, 16)
	return rune(unit)
}

// firstRune is utf8.DecodeRuneInString, and also reads the halves that exactText keeps.
func firstRune(text string) (r rune, size int) {
	if len(text) >= 3 && text[0] == 0xED && text[1]&0xE0 == 0xA0 && text[2]&0xC0 == 0x80 {
		return 0xD000 | rune(text[1]&0x3F)<<6 | rune(text[2]&0x3F), 3
	}
	return utf8.DecodeRuneInString(text)
}
