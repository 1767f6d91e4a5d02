package rawjson

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestShortNumberAgreesWithStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	texts := []string{"0", "-0", "-0.0", "0.1", "999999999999999", "0.0000000000001"}
	for range 100_000 {
		digits := strconv.FormatInt(random.Int64N(1e13)>>random.IntN(40), 10)
		point := 1 + random.IntN(len(digits))
		texts = append(texts, "-"+digits, digits[:point]+"."+digits[point:]+"7")
	}
	for _, text := range texts {
		want, _ := strconv.ParseFloat(text, 64)
		got, whole, ok := ShortNumber([]byte(text))
		if !ok || math.Float64bits(got) != math.Float64bits(want) || whole == strings.Contains(text, ".") {
			t.Fatalf("%s gave %v, %v, %v", text, got, whole, ok)
		}
	}
	for _, text := range []string{"", "-", "1e3", "9007199254740993", `"1"`, "null", "1.", ".1", "1.2.3", "12e4", "123456:", "/2345", "123456789e12"} {
		if got, _, ok := ShortNumber([]byte(text)); ok {
			t.Errorf("%q gave %v", text, got)
		}
	}
}

// Searches go by words, so every kind of value is tried at every offset within one.
func TestMemberFindsEachValueAtEachOffset(t *testing.T) {
	values := []string{`1`, `-1234567890.125E+3`, `true`, `null`, `""`, `"é,]}"`, `"\\"`, `"a\"b\\\"cdefghij"`, `[1,[2],"]"]`, `{"b":{"b":"}"}}`}
	for pad := range 17 {
		for _, first := range values {
			for _, second := range values {
				for _, quoted := range []string{`"b"`, `"\u0062"`, `"a\"b"`, `"a long name é"`} {
					var name string
					_ = json.Unmarshal([]byte(quoted), &name)
					object := fmt.Appendf(nil, `{"b%s\n":%s,%s:%s}`, strings.Repeat("x", pad), first, quoted, second)
					if start, end, _ := Member(object, 0, name); string(object[start:end]) != second {
						t.Fatalf("%s has %q under %q", object, object[start:end], name)
					}
					if _, _, found := Member(object, 0, `\u0062`); found {
						t.Fatalf("%s has a member named by an escape's spelling", object)
					}
					if _, err := Object(object, EventLimits); err != nil {
						t.Fatalf("%s: %v", object, err)
					}
				}
			}
		}
	}
}
