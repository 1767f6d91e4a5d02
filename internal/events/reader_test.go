package events

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/polyp-run/polyp/internal/engine/rawjson"
)

var small = rawjson.Limits{Bytes: 100, Depth: 5}

// describe lists items as "LINE EVENT", or "LINE! BYTES" for what is set aside,
// and last "LINE.ELEMENT! stop" if the reading stopped.
func describe(t testing.TB, src io.Reader, limits rawjson.Limits) (lines []string) {
	err := (&Input{Reader: src}).read(0, limits, func(batch Batch) error {
		for _, item := range batch.Items {
			mark := ""
			if item.Problem != nil {
				mark = "!"
			}
			lines = append(lines, fmt.Sprintf("%d%s %s", item.Line, mark, item.Body))
		}
		return nil
	})
	if stop, ok := errors.AsType[*StopError](err); ok {
		return append(lines, fmt.Sprintf("%d.%d! stop", stop.Line, stop.Element))
	} else if err != nil {
		t.Fatal(err)
	}
	return lines
}

func TestShapesOfInput(t *testing.T) {
	const a, b = `{"a":1}`, `{"b":2}`
	huge := `{"x":"` + strings.Repeat("]", 200) + `"}`
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(a + "\r\n" + `{"é":2}`)
	for name, c := range map[string]struct {
		input string
		want  []string
	}{
		"nothing":                    {" \n", nil},
		"lines":                      {a + "\n\n" + b, []string{"1 " + a, "3 " + b}},
		"Windows":                    {"\uFEFF" + a + "\r\n\r\n" + b + "\r\n", []string{"1 " + a, "3 " + b}},
		"UTF-16":                     {utf16, []string{"1 " + a, `2 {"é":2}`}},
		"joined files":               {"\uFEFF" + a + "\uFEFF" + b + "\n\uFEFF" + a, []string{"1 " + a, "1 " + b, "2 " + a}},
		"spelling is kept":           {`{ "z": 1.50, "a": 9007199254740993 }`, []string{`1 {"z":1.50,"a":9007199254740993}`}},
		"objects on a line":          {a + b + " " + a, []string{"1 " + a, "1 " + b, "1 " + a}},
		"pretty":                     {"{}\n{\n  \"a\": 1\n}\n{\"c\":[\n" + a + ",\n" + b + "\n]}", []string{"1 {}", "2 " + a, `5 {"c":[` + a + "," + b + "]}"}},
		"array":                      {"[" + a + ", " + b + "]", []string{"1 " + a, "1 " + b}},
		"empty array":                {"[ ]\n", nil},
		"pretty array":               {"[\n  {\n    \"a\": 1\n  },\n  " + b + "\n]\n", []string{"2 " + a, "5 " + b}},
		"elements not objects":       {`[7,` + a + `,"x,]",[1],` + b + `,null]`, []string{"1! 7", "1 " + a, `1! "x,]"`, "1! [1]", "1 " + b, "1! null"}},
		"broken element":             {`[` + a + `,{"c":no},` + b + `]`, []string{"1 " + a, "1.2! stop"}},
		"element lacks a brace":      {`[` + a + `,{"c":1,` + b + `,` + b + `]`, []string{"1 " + a, "1.2! stop"}},
		"element closed early":       {`[{"c":1},"d":` + a + `}]`, []string{`1 {"c":1}`, "1.2! stop"}},
		"array never closed":         {"[\n" + a, []string{"2 " + a, "1.0! stop"}},
		"named twice":                {"[{\"c\":1,\n\"c\":2}," + a + "]", []string{"1! {\"c\":1,\n\"c\":2}", "2 " + a}},
		"pretty, not UTF-8":          {"{\n\"c\":\"\xe9\"\n}\n" + a, []string{"1! {\n\"c\":\"\xe9\"\n}", "4 " + a}},
		"null among pretty":          {"{\n}\nnull\n" + a, []string{"1 {}", "3! null", "4 " + a}},
		"unindented, no comma":       {a + "\n{\n\"c\":1\n\"d\":\n" + b + "\n}\n" + a, []string{"1 " + a, "2.0! stop"}},
		"list without commas":        {"{\"c\":[\n" + strings.Repeat(a+"\n", 5) + "]}", []string{"1.0! stop"}},
		"pretty, cut short":          {"{\"c\":\n  " + a, []string{"1.0! stop"}},
		"broken on a shared line":    {a + b + `{"c":no}` + a, []string{"1 " + a, "1 " + b, "1.0! stop"}},
		"line break in a string":     {"{\"c\":\"x\ny\"}\n" + a, []string{`1! {"c":"x`, `2! y"}`, "3 " + a}},
		"first line lacks its start": {`"c":1}` + "\n" + a, []string{`1! "c":1}`, "2 " + a}},
		"oversized pretty object":    {"{\n\"c\":" + huge + ",\"d\":\n" + b + "\n}\n" + a, []string{"1! {\n\"c\":" + huge[:94], "5 " + a}},
		"oversized and broken":       {`[{"c":` + huge + "," + a + "]", []string{"1.1! stop"}},
		"array cut short":            {"[\n" + a + ",\n{\"b", []string{"2 " + a, "3.2! stop"}},
		"element left open":          {"[\n  {\n    \"c\": \"x\n  },\n  " + b + "\n]", []string{"2.1! stop"}},
		"array among lines":          {a + "\n[" + b + "]\n" + a, []string{"1 " + a, "2! [" + b + "]", "3 " + a}},
		"array as first line":        {"[1,2]\n" + a, []string{"1! [1,2]", "2 " + a}},
		"log line first":             {"[INFO] got " + b + "\n" + a, []string{"1! [INFO] got " + b, "2 " + a}},
		"text after an event":        {a + " oops\r\n" + b, []string{"1! " + a + " oops", "2 " + b}},
		"open brace first":           {"{\n" + a + "\n" + b, []string{"1! {", "2 " + a, "3 " + b}},
		"two cut lines":              {b + "\n{\"c\":\n{\"d\":[\n" + a + "\n", []string{"1 " + b, `2! {"c":`, `3! {"d":[`, "4 " + a}},
		"cut line closed later":      {b + "\n{\"c\":[\n" + a + "\n}}\n" + b, []string{"1 " + b, "2.0! stop"}},
		"broken pretty object":       {"{\n  \"c\": no,\n  \"d\": [\n    " + a + "\n  ]\n}\n" + b, []string{"1.0! stop"}},
		"unclosed pretty object":     {"{\n  \"c\": 1\n{\n  \"b\": 2\n}", []string{"1.0! stop"}},
		"too deep":                   {`{"c":[[[[[]]]]]}` + "\n" + a, []string{`1! {"c":[[[[[]]]]]}`, "2 " + a}},
		"oversized line":             {huge + "\n" + a, []string{"1! " + huge[:100], "2 " + a}},
		"oversized element":          {"[" + huge + "," + a + "]", []string{"1! " + huge[:100], "1 " + a}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, src := range []io.Reader{strings.NewReader(c.input), iotest.OneByteReader(strings.NewReader(c.input))} {
				if diff := cmp.Diff(c.want, describe(t, src, small)); diff != "" {
					t.Error(diff)
				}
			}
		})
	}
}

func TestACutLineCostsOnlyItself(t *testing.T) {
	const whole = `{"a":{"b":[1,{"c":"x\"{"},[]],"d":null},"e":"y"}`
	rapid.Check(t, func(rt *rapid.T) {
		input, want := []string{whole}, []string{"1 " + whole}
		for i, n := range rapid.SliceOf(rapid.OneOf(rapid.Just(len(whole)), rapid.IntRange(1, len(whole)))).Draw(rt, "lengths") {
			mark := "!"
			if n == len(whole) {
				mark = ""
			}
			input, want = append(input, whole[:n]), append(want, fmt.Sprintf("%d%s %s", i+2, mark, whole[:n]))
		}
		if diff := cmp.Diff(want, describe(t, strings.NewReader(strings.Join(input, "\n")), rawjson.EventLimits)); diff != "" {
			rt.Fatal(diff)
		}
	})
}

func TestAFirstLineThatIsCutCostsOnlyItselfUnlessItOpensAList(t *testing.T) {
	const whole = `{"a":{"b":[1,{"c":"x\"{"},[]],"d":null},"e":"y"}`
	for n := 1; n < len(whole); n++ {
		want := []string{"1! " + whole[:n], "2 " + whole, "3 " + whole}
		if whole[n-1] == '[' {
			want = []string{"1.0! stop"}
		}
		if diff := cmp.Diff(want, describe(t, strings.NewReader(whole[:n]+"\n"+whole+"\n"+whole), rawjson.EventLimits)); diff != "" {
			t.Error(diff)
		}
	}
}

// Each byte of an event is left out in turn, in each layout and after each kind of start.
func TestNoPieceOfABrokenEventIsAnEvent(t *testing.T) {
	const piece = `{"id":9002}`
	for _, event := range []string{
		"{\n\"id\":1,\n\"child\":\n@,\n\"list\":[\n@,\n@\n],\n\"last\":\n@\n}",
		"{\"id\":1,\"child\":\n@\n}",
		"{\"id\":1,\"list\":[\n@,\n@,\n@\n]}",
		"{\"id\":\"x\",\n\"child\":\n@\n}",
		"{\n  \"id\": 1,\n  \"list\": [\n    @,\n    @\n  ]\n}",
		`{"id":1,"child":@,"list":[@,@]}`,
	} {
		event = strings.ReplaceAll(event, "@", piece)
		for _, around := range [][2]string{{"", ""}, {"", "\n{}"}, {"{}\n", "\n{}\n{}"}, {"{\n}\n", "\n{\n}"}, {"[{},", ",{}]"}} {
			for i := range event {
				if i == len(event)-1 && strings.Count(event, "\n") == 2 {
					continue // what is left is JSON Lines, of which one is cut
				}
				input := around[0] + event[:i] + event[i+1:] + around[1]
				for _, item := range describe(t, strings.NewReader(input), rawjson.EventLimits) {
					if place, body, _ := strings.Cut(item, " "); body == piece && !strings.HasSuffix(place, "!") {
						t.Errorf("a piece ran as an event in %q", input)
					}
				}
			}
		}
	}
}

func TestASlowStreamsEventsAreHandedOnAtOnce(t *testing.T) {
	src, sink := io.Pipe()
	defer sink.Close()
	batches := InTurns(t.Context(), []*Input{{Reader: src, Live: true}})
	for _, text := range []string{"[{\"a\":1}", "]\n{\n  \"a\": 1\n}\n", "{}\n", "oops\n", "{\"a\":\"cut\n", "{}\n{\"next"} {
		go fmt.Fprint(sink, text)
		if batch := <-batches; len(batch.Items) != 1 {
			t.Fatalf("%q gave %v", text, batch)
		}
	}
}

// endless yields one byte for ever, and notes the largest heap that it sees.
type endless struct {
	reads int
	peak  uint64
}

func (e *endless) Read(p []byte) (int, error) {
	if e.reads++; e.reads%64 == 0 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		e.peak = max(e.peak, stats.HeapAlloc)
	}
	return copy(p, bytes.Repeat([]byte("x"), len(p))), nil
}

func TestAnOversizedEventIsNotHeld(t *testing.T) {
	for _, around := range [][2]string{{`{"x":"`, "\"}\n{}"}, {`[{"x":"`, `"},{}]`}} {
		filler := &endless{}
		src := io.MultiReader(strings.NewReader(around[0]), io.LimitReader(filler, 40<<20), strings.NewReader(around[1]))
		got := describe(t, src, rawjson.Limits{Bytes: 1 << 20, Depth: 5})
		if len(got) != 2 || !strings.HasSuffix(got[1], " {}") || filler.peak > 16<<20 {
			t.Errorf("%d items, with a heap of %d bytes", len(got), filler.peak)
		}
	}
}

func TestInputsTakeTurns(t *testing.T) {
	var got []string
	slow := iotest.OneByteReader(strings.NewReader("{}\n{}\n"))
	for batch := range Stream(t.Context(), slow, strings.NewReader(""), strings.NewReader("{}\n{}\n{}\n{}")) {
		for _, item := range batch.Items {
			got = append(got, fmt.Sprint(item.Source, ":", item.Line))
		}
	}
	if diff := cmp.Diff([]string{"0:1", "2:1", "0:2", "2:2", "2:3", "2:4"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAReadErrorFollowsTheEventsBeforeIt(t *testing.T) {
	broken := errors.New("the disk is gone")
	batches := Stream(t.Context(), io.MultiReader(strings.NewReader("{}\n"), iotest.ErrReader(broken)))
	if first, second := <-batches, <-batches; len(first.Items) != 1 || !errors.Is(second.Err, broken) {
		t.Errorf("got %v and then %v", first, second)
	}
}

// FuzzReader holds that the way in which bytes arrive changes nothing, that only
// valid objects are handed on, and that no valid object in a run of them is lost.
func FuzzReader(f *testing.F) {
	for _, seed := range []string{"{\"a\":1}\n{\"a\":\n{}", "[{}, 1, {\"a\":\"\\\"\"}]", "{\n  \"a\": [\n    {}\n  ]\n}\n{}", "\xff\xfe{\x00}\x00", "[{\"a\":\"" + strings.Repeat("x", 100) + "\"},{}]"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		got := describe(t, bytes.NewReader(input), small)
		if diff := cmp.Diff(got, describe(t, iotest.OneByteReader(bytes.NewReader(input)), small)); diff != "" {
			t.Fatal(diff)
		}
		events := 0
		for _, line := range got {
			if place, body, _ := strings.Cut(line, " "); !strings.HasSuffix(place, "!") {
				if events++; !json.Valid([]byte(body)) || body[0] != '{' {
					t.Fatalf("handed on %q", body)
				}
			}
		}
		decoder := json.NewDecoder(bytes.NewReader(input))
		for objects := 0; ; objects++ {
			var value json.RawMessage
			if err := decoder.Decode(&value); errors.Is(err, io.EOF) && (events != objects || len(got) != objects) {
				t.Fatalf("%d objects gave %q", objects, got)
			} else if _, bad := rawjson.Object(value, small); err != nil || bad != nil {
				return
			}
		}
	})
}

// BenchmarkReader includes the inputs that make a reader look back the most.
func BenchmarkReader(b *testing.B) {
	const reading = `{"device":"d007","ts":1700000000123,"temp":22.41,"status":"ok","seq":7}`
	for _, c := range [][3]string{
		{"lines", "", reading + "\n"}, {"spaced", "", strings.ReplaceAll(reading, ":", ": ") + "\n"},
		{"array", "[", reading + ","}, {"cut", "", "{\"a\":\n"}, {"brackets", "", "{"},
		{"open", "{}\n", "{\"a\":[1\n"}, {"text", "", "[INFO] started\n"}, {"blank", "{}\n{\"a\":\n", "\n"},
	} {
		input := c[1] + strings.Repeat(c[2], 4<<20/len(c[2]))
		b.Run(c[0], func(b *testing.B) {
			b.SetBytes(int64(len(input)))
			for b.Loop() {
				_ = resumed(input, "json", Checkpoint{}).Each(func(items []Item) error {
					Batch{Items: items}.Recycle()
					return nil
				})
			}
		})
	}
}
