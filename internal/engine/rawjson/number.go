package rawjson

import "encoding/binary"

// maxShortDigits is how many digits always fit a float64 exactly.
const maxShortDigits = 15

var powersOfTen = [maxShortDigits + 1]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// ShortNumber reads a number of up to 15 digits with no exponent, as nearly all
// are, several times faster than strconv and with the same result: one division
// of two exact floats is correctly rounded. Whole says that it has no point.
func ShortNumber(b []byte) (n float64, whole, ok bool) {
	sign := 1.0
	if len(b) > 0 && b[0] == '-' {
		sign, b = -1, b[1:]
	}
	if len(b) == 0 || len(b) > maxShortDigits {
		return 0, false, false
	}
	if digits, ok := Digits(b); ok {
		return sign * float64(digits), true, true
	}
	var digits int64
	places := 0
	for i, c := range b {
		switch {
		case c-'0' < 10:
			digits = digits*10 + int64(c-'0')
		case c == '.' && places == 0 && i > 0 && i < len(b)-1:
			places = len(b) - 1 - i
		default:
			return 0, false, false
		}
	}
	return sign * float64(digits) / powersOfTen[places], false, true
}

// Digits reads up to 18 digits, and reports false if b has anything else.
func Digits(b []byte) (n int64, ok bool) {
	for ; len(b) >= 8; b = b[8:] {
		w := wordAt(b, 0)
		if markNonDigit(w) != 0 {
			return 0, false
		}
		n = n*1e8 + eightDigits(w)
	}
	if size := uint(len(b)) & 7; size >= 4 {
		// Two halves that may overlap end the word, and zeros begin it.
		w := uint64(binary.LittleEndian.Uint32(b))<<(64-8*size) | uint64(binary.LittleEndian.Uint32(b[size-4:]))<<32 | '0'*ones>>(8*size)
		return n*int64(powersOfTen[size]) + eightDigits(w), markNonDigit(w) == 0
	}
	for _, c := range b {
		if c-'0' > 9 {
			return 0, false
		}
		n = n*10 + int64(c-'0')
	}
	return n, true
}

// eightDigits joins neighbours: into numbers of two digits, then of four, then of eight.
func eightDigits(w uint64) int64 {
	w = w & (0x0F * ones) * (10<<8 + 1) >> 8
	w = w & 0x00FF00FF00FF00FF * (100<<16 + 1) >> 16
	return int64(w & 0x0000FFFF0000FFFF * (10000<<32 + 1) >> 32)
}
