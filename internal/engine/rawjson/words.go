package rawjson

import (
	"encoding/binary"
	"math/bits"
	"strings"
)

// Searches look at a word of eight bytes at a time. A word of marks has the high
// bit set in the first byte that was looked for, and in none before it.
const ones, highs = 0x0101010101010101, 0x8080808080808080

// wordAt returns the eight bytes from b[i] on, with the first lowest.
func wordAt(b []byte, i int) uint64 { return binary.LittleEndian.Uint64(b[i : i+8 : i+8]) }

// wordsAt returns the 16 bytes from b[i] on, with zeros past the end of b. With under 8 it returns only zeros.
func wordsAt(b []byte, i int) (first, second uint64) {
	if i+8 > len(b) {
		return 0, 0
	}
	next := min(i+8, len(b)-8)
	return wordAt(b, i), wordAt(b, next) >> (8 * uint(i+8-next))
}

func markEqual(w uint64, c byte) uint64 {
	w ^= uint64(c) * ones
	return (w - ones) &^ w & highs
}

// markSpecial marks a quote, backslash, control character or byte beyond ASCII.
func markSpecial(w uint64) uint64 {
	const flip = '"' ^ ' ' // which puts a quote just above the control characters
	return (((w ^ flip*ones) - (' '+1)*ones) | ((w ^ '\\'*ones) - ones) | w) & highs
}

func markNonDigit(w uint64) uint64 {
	w ^= '0' * ones
	return ((w + (0x80-10)*ones) | w) & highs
}

func firstMarked(marks uint64) int { return bits.TrailingZeros64(marks) >> 3 }

// quoteOrEscape returns the offset of the first quote or backslash from b[i] on,
// or one that is not within b.
func quoteOrEscape(b []byte, i int) int {
	for ; i+8 <= len(b); i += 8 {
		w := wordAt(b, i)
		if marks := markEqual(w, '"') | markEqual(w, '\\'); marks != 0 {
			return i + firstMarked(marks)
		}
	}
	for i < len(b) && b[i] != '"' && b[i] != '\\' {
		i++
	}
	return i
}

// Excerpt shortens a value for a message.
func Excerpt(value []byte) string {
	const most = 60
	if len(value) <= most {
		return string(value)
	}
	return strings.ToValidUTF8(string(value[:most]), "") + "…"
}
