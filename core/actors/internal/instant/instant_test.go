package instant

import (
	"errors"
	"testing"

	"github.com/polyp-run/polyp/core"
)

const moment = 1441045320000 // 2015-08-31 18:22:00 UTC

func TestSpellingsOfOneInstant(t *testing.T) {
	for _, text := range []string{
		"2015-08-31T18:22:00Z", "2015-08-31t18:22:00z", "2015-08-31T18:22:00", "2015-08-31 18:22:00", " 2015-08-31 18:22:00 ",
		"2015-08-31 18:22:00Z", "2015-08-31 18:22", "2015-08-31T18:22Z", "2015-08-31T18:22:00.000Z", "2015-08-31 18:22:00,0009",
		"2015-08-31T20:22:00+02:00", "2015-08-31T20:22:00+0200", "2015-08-31 20:22:00+02", "2015-08-31 12:52:00 -05:30",
		"2015-08-31 18:22:00 UTC", "2015-08-31 18:22:00 GMT", "2015-08-31 20:22:00 +0200 CEST", "2015-08-31T20:22+02:00[Europe/Paris]",
		"2015/08/31 18:22:00", "2015/8/31 18:22", "20150831T182200Z", "1441045320000",
		"Mon, 31 Aug 2015 18:22:00 GMT", "Mon, 31 Aug 2015 20:22:00 +0200", "31/Aug/2015:20:22:00 +0200",
	} {
		if got, err := Parse(core.Text(text), false); got != moment || err != nil {
			t.Errorf("%q gives %d, %v", text, got, err)
		}
	}
}

func TestNumbersAndDays(t *testing.T) {
	for _, c := range []struct {
		value   string
		seconds bool
		want    int64
	}{
		{`1441045320000`, false, moment}, {`1441045320000.9`, false, moment}, {`1.44104532e12`, false, moment},
		{`1441045320`, true, moment}, {`"1441045320"`, true, moment}, {`1.44104532E9`, true, moment},
		{`1.001`, true, 1001}, {`-0.0005`, true, -1}, {`-1`, false, -1}, {`"1970-01-02"`, true, 86_400_000},
	} {
		if got, err := Parse(core.Value(c.value), c.seconds); got != c.want || err != nil {
			t.Errorf("%s gives %d, %v; want %d", c.value, got, err, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for value, want := range map[string]error{
		`"08/09/2015 18:22"`: errDayOrder, `"8-9-15"`: errDayOrder, `"31.08.2015"`: errDayOrder,
		`"20150831"`: errDigits, `"1441045320"`: errDigits,
		`"2015-08-31 18:22:00 CST"`: errZoneName, `"Mon, 31 Aug 2015 18:22:00 EST"`: errZoneName,
		`1441045320000000`: errRange, `1e300`: errRange, `1e999`: errUnreadable,
		`"2015-02-30 00:00:00"`: errUnreadable, `"2015-08-31 6:22 PM"`: errUnreadable, `"2015-08-31T18:22[Europe/Paris]"`: errUnreadable,
		`"2015-08-31-18"`: errUnreadable, `"2015-08-31-18:22"`: errUnreadable,
		`"yesterday"`: errUnreadable, `""`: errUnreadable, `null`: errUnreadable, `true`: errUnreadable, `{}`: errUnreadable,
	} {
		if got, err := Parse(core.Value(value), false); !errors.Is(err, want) {
			t.Errorf("%s gives %d, %v; want %v", value, got, err, want)
		}
	}
}
