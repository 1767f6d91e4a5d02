package events

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/engine/instant"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/rawjson"
)

// told lists items as "LINE EVENT" or "LINE! CAUSE", and last "stop: ERROR" if there was one.
func told(in *Input) (lines []string) {
	items, err := readAll(in)
	for _, item := range items {
		lines = append(lines, tell(item))
	}
	if err != nil {
		lines = append(lines, "stop: "+err.Error())
	}
	return lines
}

func tell(item Item) string {
	if item.Problem != nil {
		return fmt.Sprintf("%d! %v", item.Line, item.Problem)
	}
	return fmt.Sprintf("%d %s", item.Line, item.Body)
}

func readAll(in *Input) (all []Item, err error) {
	err = in.Each(func(items []Item) error {
		all = append(all, items...)
		return nil
	})
	return all, err
}

// expect compares lines by their beginnings.
func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if strings.HasPrefix(got[i], want[i]) {
			got[i] = want[i]
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestUntidyTablesGiveTheCleanOnesEvents(t *testing.T) {
	const clean = "id,temp,note\n007,21.5,\né,-3,ok\n"
	want := `{"id":"007","temp":21.5}{"id":"é","temp":-3,"note":"ok"}`
	for name, text := range map[string]string{
		"clean":            clean,
		"no last line end": strings.TrimSpace(clean),
		"Windows":          "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"an old Mac":       strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16 with tabs": utf16(strings.ReplaceAll(clean, ",", "\t")),
		"semicolons":       "id;temp;note\n007;21,5;\né;-3;ok\n",
		"Excel's hint":     "sep=;\nid;temp;note\n007;21,5;\né;-3;ok\n",
		"all quoted":       `"id","temp","note"` + "\n" + `"007","21.5",""` + "\n" + `"é","-3","ok"`,
		"blank rows":       "\n \nid,temp,note\n\n007,21.5,\n,,\n  \né,-3,ok\n,,\n\n",
		"title":            "Readings\n" + clean,
		"padded title":     "Readings,,\n,,\n" + clean,
		"title with cells": "Readings, March\nExported,2026-03-01,\n\n" + clean,
		"spaces":           "id, temp, note\n007, 21.5, \né , -3, \"ok\"\n",
		"empty columns":    ",id,temp,note,,\n,007,21.5,,,\n,é,-3,ok,,\n",
		"joined files":     "id,temp,note\n007,21.5,\n\uFEFFid,temp,note\né,-3,ok\n",
	} {
		for _, src := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			items, err := readAll(&Input{Reader: src, Format: "csv"})
			got := ""
			for _, item := range items {
				got += string(item.Body)
			}
			if got != want || err != nil {
				t.Errorf("%s: got %s and %v", name, got, err)
			}
		}
	}
}

func TestTables(t *testing.T) {
	for name, c := range map[string]struct {
		text    string
		columns map[string]string
		want    []string
	}{
		"nothing":     {text: "\n"},
		"only header": {text: "a,b\n"},
		"types": {text: "a,b,c,d,e,f,g,h\n1e3,9007199254740993,true,yes,null,+1,1.,\"1,5\"\n",
			want: []string{`2 {"a":1e3,"b":9007199254740993,"c":true,"d":"yes","e":"null","f":"+1","g":"1.","h":"1,5"}`}},
		"stated types": {
			text:    "t,n,b,j\n12,007,TRUE,\"{\"\"a\"\": [1]}\"\ntrue,\"1,234.5\",0,7\n,x,,\n,,maybe,\n,,,\"1,\"\"t\"\":2\"\n,\"1,234\",,\n,-,,\n",
			columns: map[string]string{"t": "text", "n": "number", "b": "boolean", "j": "json"},
			want: []string{`2 {"t":"12","n":7,"b":true,"j":{"a":[1]}}`, `3 {"t":"true","n":1234.5,"b":false,"j":7}`,
				`4! the column "n" holds "x", which is not a number`, `5! the column "b" holds "maybe"`, `6! the column "j"`,
				`7! the column "n" holds "1,234", which could be a fraction or thousands`, `8! the column "n" holds "-"`},
		},
		"quotes": {text: "a,b\n\"x,\r\n\"\"y\"\"\",1\n3.5\" disk,2\n", want: []string{`2 {"a":"x,\n\"y\"","b":1}`, `4 {"a":"3.5\" disk","b":2}`}},
		"wrong length": {text: "a,b\n1\n1,2\n1,2,3\n",
			want: []string{"2! the row has 1 cell, but the header on line 1 has 2", `3 {"a":1,"b":2}`, "4! the row has 3 cells"}},
		"every row too long": {text: "a,b\nx,1,2\ny,3,4\n", want: []string{"2! the row has 3", "3! the row has 3"}},
		"one column":         {text: "name\nAda\nSmith, J\nBo\n", want: []string{`2 {"name":"Ada"}`, "3! the row has 2", `4 {"name":"Bo"}`}},
		"unclosed quote": {text: "a,b\n1,\"x\n2,y\n3,\"z\"\n4,\"w\n5,v\n",
			want: []string{"2! the row has a stray or unclosed quote", `3 {"a":2,"b":"y"}`, `4 {"a":3,"b":"z"}`, "5! the row has a stray", `6 {"a":5,"b":"v"}`}},
		"broken long cell":  {text: "a,b\n1,\"x\nmore\n2,3\n\"end\n", want: []string{"stop: line 2: the row has a stray or unclosed quote"}},
		"unclosed header":   {text: "a,\"b\n1,2\n3,4\n", want: []string{"stop: line 1: the header has an unclosed quote"}},
		"named twice":       {text: "a,b,a\n1,2,3\n", want: []string{`stop: line 1: the header names two columns "a"`}},
		"no name":           {text: "a,,c\n1,2,3\n", want: []string{"stop: line 1: column 2 has values, but no name"}},
		"an index":          {text: ",a,b\n0,1,2\n", want: []string{`2 {"column1":0,"a":1,"b":2}`}},
		"no header":         {text: "d1,21.5\nd2,22\n", want: []string{"stop: line 1: the file seems to have no header"}},
		"years as names":    {text: "land,2025\nNL,1\n", want: []string{`2 {"land":"NL","2025":1}`}},
		"Latin-1":           {text: "a,b\n\xe9,1\n", want: []string{"2! the row is not UTF-8"}},
		"JSON":              {text: `{"a":1,"b":2}`, want: []string{"stop: line 1: the input is JSON, but is read as csv"}},
		"thousands or not":  {text: "a;b\n1,234;x\n1.234;y\n", want: []string{`2! the column "a" holds "1,234", which could be`, `3! the column "a" holds "1.234"`}},
		"commas shown":      {text: "a;b\n1,234;x\n1.234;y\n1.234,5;0,125\n", want: []string{`2 {"a":1.234,`, "3! the column", `4 {"a":1234.5,"b":0.125}`}},
		"points shown":      {text: "a;b\n1,234;x\n1.234;2.5\n", want: []string{"2! the column", `3 {"a":1.234,"b":2.5}`}},
		"stated as numbers": {text: "a;b\n1,234;x\n", columns: map[string]string{"a": "number"}, want: []string{`2 {"a":1.234,`}},
		"dressed numbers": {text: "a,b\n1,$1\n\"1,200.5\",$2\n(3.5),$3\n−2,$4\n", want: []string{
			`2 {"a":1,"b":1}`, `3 {"a":1200.5,"b":2}`, `4! the column "a" holds "(3.5)", which is not spelt as`, "5! the column",
		}},
		"prices":         {text: "a,b\n$21.50,x\n\"$1,200\",x\n($3.00),x\n-$4,x\n", want: []string{`2 {"a":21.50,`, `3 {"a":1200,`, `4 {"a":-3.00,`, `5 {"a":-4,`}},
		"euros":          {text: "a;b\n21,50 €;x\n1.200,00\u00a0€;x\n", want: []string{`2 {"a":21.50,`, `3 {"a":1200.00,`}},
		"two currencies": {text: "a,b\n$1,x\n€1,x\n", want: []string{`2! the column "a" holds "$1"`, "3! the column"}},
		"hard spaces":    {text: "a,b\n1\u00a0234,555 123 456\n12\u202f345.5,555 123 457\n", want: []string{`2 {"a":1234,"b":"555 123 456"}`, `3 {"a":12345.5,`}},
		"units": {text: "Title\nid,at,temp\n,UTC,°C\na,2026-01-01 10:00,1\nb,2026-01-01 10:01,(2)\n",
			want: []string{"3! the row seems to give the columns' units", "4 {", `5! the column "temp"`}},
		"no units":              {text: "id,temp,rain\n,n/a,\nb,1,2\nc,3,4\n", want: []string{`2 {"temp":"n/a"}`, "3 {", "4 {"}},
		"a word in a first row": {text: "id,temp\na,broken\nb,1\nc,3\n", want: []string{`2 {"id":"a","temp":"broken"}`, "3 {", "4 {"}},
		"dressed and stated": {
			text: "a\n$1\n(3.5)\n−2\n4-\n１２\n.5\n", columns: map[string]string{"a": "number"},
			want: []string{`2 {"a":1}`, `3 {"a":-3.5}`, `4 {"a":-2}`, `5 {"a":-4}`, `6 {"a":12}`, `7 {"a":0.5}`},
		},
		"commas between tabs": {text: "a\tb\n21,5\tx\n", want: []string{`2! the column "a" holds "21,5"`}},
		"Excel's booleans":    {text: "a,b\nTRUE,True\nFALSE,Grit\n", want: []string{`2 {"a":true,"b":"True"}`, `3 {"a":false,"b":"Grit"}`}},
		"a total":             {text: "a,b,c\nTotal,x,1\nTotal,,1\n", want: []string{"2 {", "3! the row seems to be a total"}},
		"one column, titled":  {text: "Readings\n\ntemp\n1\n", want: []string{`4 {"temp":1}`}},
		"an address":          {text: "a;b\n10.100.200.250;1,5\n", want: []string{`2 {"a":"10.100.200.250","b":1.5}`}},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, told(&Input{Reader: strings.NewReader(c.text), Format: "csv", Columns: c.columns}), c.want...)
		})
	}
}

func TestASpreadsheetsDayNumbersAreNoTimestamps(t *testing.T) {
	field, _ := core.ParsePath("at")
	for _, c := range []struct {
		text string
		unit instant.Unit
		want string
	}{
		{"at,n\n46023.5,1\n", "", `stop: line 1: the timestamp column "at" seems to hold a spreadsheet's day numbers`},
		{"at,n\n46023.5,1\n", "ms", `2 {"at":46023.5,`},
		{"at,n\n1000,1\n", "", `2 {"at":1000,`},
	} {
		expect(t, told(&Input{Reader: strings.NewReader(c.text), Format: "csv", Timing: &pipeline.Timing{Field: field, Unit: c.unit}}), c.want)
	}
}

func TestAnOversizedRowCostsOnlyItself(t *testing.T) {
	var got []string
	text := "a,b\n1," + strings.Repeat("x", 9000) + "\n2,\"y\n" + strings.Repeat("3,z\n", 50)
	err := (&Input{Reader: strings.NewReader(text), Format: "csv"}).read(0, small, func(batch Batch) error {
		for _, item := range batch.Items {
			got = append(got, tell(item))
		}
		return nil
	})
	if err != nil || len(got) != 52 {
		t.Fatalf("got %v and %q", err, got)
	}
	expect(t, got[:3], "2! the event", "3! the row has a stray", `4 {"a":3,"b":"z"}`)
}

func TestASlowStreamsRowsAreHandedOnAtOnce(t *testing.T) {
	src, sink := io.Pipe()
	defer sink.Close()
	batches := InTurns(t.Context(), []*Input{{Reader: src, Format: "csv", Live: true}})
	for _, text := range []string{"a,b\n1,2\n", "3,\"4\n\"\n", "5\n"} {
		go fmt.Fprint(sink, text)
		if batch := <-batches; len(batch.Items) != 1 {
			t.Fatalf("%q gave %v", text, batch)
		}
	}
}

func BenchmarkTable(b *testing.B) {
	text := "device,ts,temp,status,seq\n" + strings.Repeat("d007,1700000000123,22.41,ok,7\n", 100_000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		_ = (&Input{Reader: strings.NewReader(text), Format: "csv"}).Each(func(items []Item) error {
			Batch{Items: items}.Recycle()
			return nil
		})
	}
}

// FuzzTable holds that the way in which bytes arrive changes nothing, and that each event is valid.
func FuzzTable(f *testing.F) {
	for _, seed := range []string{"a,n,j\n1,2,{}\n\"x\ny\",(1),3", "T\n\na;b\n1,5;1.234\n\"\n", "\xff\xfea\x00\t\x00b\x00"} {
		f.Add(seed)
	}
	columns := map[string]string{"n": "number", "j": "json"}
	f.Fuzz(func(t *testing.T, text string) {
		items, _ := readAll(&Input{Reader: strings.NewReader(text), Format: "csv", Columns: columns})
		slowly, _ := readAll(&Input{Reader: iotest.OneByteReader(strings.NewReader(text)), Format: "csv", Columns: columns})
		if len(items) != len(slowly) {
			t.Fatalf("%d items, and %d when read slowly", len(items), len(slowly))
		}
		for i, item := range items {
			if _, bad := rawjson.Object(item.Body, rawjson.EventLimits); bad != nil && item.Problem == nil || tell(item) != tell(slowly[i]) {
				t.Fatalf("got %s, and %s when read slowly", tell(item), tell(slowly[i]))
			}
		}
	})
}
