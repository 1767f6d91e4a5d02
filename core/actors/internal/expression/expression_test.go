package expression

import (
	"strings"
	"testing"

	"github.com/polyp-run/polyp/core"
)

var event = core.Event(`{"n":3,"x":1.50,"s":"abc","no":null,"yes":true,"count":2,"type":"t","id":9007199254740993,` +
	`"huge":123456789012345678901234567890,"my-field":4,"a.b":5,"o":{"z":1,"a":{"c.d":6}},"items":[{"q":1},{"q":2}]}`)

func TestValues(t *testing.T) {
	for source, want := range map[string]string{
		`n * 2 - 1`: `5`, `n / 2`: `1.5`, `n % 2`: `1`, `x * 2`: `3`, `s + "!"`: `"abc!"`, `-n`: `-3`,
		`id + 1`: `9007199254740994`, `id == 9007199254740992`: `false`, `id * 4096`: `36893488147419103000`,
		`id * 1000 + id * 1000`: `18014398509481986000`, `0 - id * 1000 - id * 1000`: `-18014398509481986000`,
		`x`: `1.50`, `huge`: `123456789012345678901234567890`, `o`: `{"z":1,"a":{"c.d":6}}`, `gone`: ``,
		`count + len(type)`: `3`, `count(items, .q > count - 1)`: `1`,
		`$env["my-field"] + a.b + o.a["c.d"]`: `15`, `$env["a.b"]`: `5`, `"n" in $env`: `true`,
		`items[1].q`: `2`, `items[-1].q`: `2`, `items[n - 3].q`: `1`, `sum(items, .q)`: `3`, `map(items, .q * 2)`: `[2,4]`,
		`gone ?? 7`: `7`, `gone?.deeper ?? 7`: `7`, `no == null`: `true`, `yes ? 1 : gone + 1`: `1`,
		`keys(o)`: `["a","z"]`, `values(o)[1]`: `1`, `{b: 1, a: [s]}`: `{"a":["abc"],"b":1}`, `split("a,b", ",")`: `["a","b"]`,
		`s matches "^a" && s contains "b" && n in 1..3`: `true`, `upper(s[1:])`: `"BC"`, `max(n, x)`: `3`, `round(x)`: `2`,
		`epochMillis("1970-01-01 00:00:01")`: `1000`, `uniq([1, 1, 2])`: `[1,2]`, `items | map(.q) | sum()`: `3`,
	} {
		e, err := Compile(source)
		if err != nil {
			t.Errorf("%s: %v", source, err)
		} else if got, err := e.Value(event); string(got) != want || err != nil {
			t.Errorf("%s gives %s, %v; want %s", source, got, err, want)
		}
	}
}

func TestConditionsOnMissingFields(t *testing.T) {
	for source, want := range map[string]bool{
		`n > 2 && yes`: true, `n > 3`: false,
		`gone > 1`: false, `gone != "ok"`: false, `!(gone == 1)`: false, `no != 1`: false, `o.gone.deeper < 1`: false,
		`gone not in [1]`: false, `n > 2 || gone > 1`: false, `gone`: false,
		`gone == nil`: true, `nil != gone`: false, `gone == nil || gone > 1`: true, `gone == nil || gone.x > 1`: true,
		`n > 2 || (gone ?? 0) > 1`: true, `o != nil && o.gone > 1`: false, `o != nil && o.gone != 1`: false,
	} {
		e, err := CompileCondition(source)
		if err != nil {
			t.Errorf("%s: %v", source, err)
		} else if got, err := e.Test(event); got != want || err != nil {
			t.Errorf("%s gives %t, %v", source, got, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for source, want := range map[string]string{
		``: "empty", `n >`: "unexpected token", `n = 1`: "unexpected token", `"a" + 1 > 0`: "mismatched types", `s matches "("`: "regexp",
		`now() > 1`: "no function now", `date(s) > 1`: "no function date", `nope(n)`: "no function nope", `s.upper()`: "no methods",
		`let a = 1; a > 0`: "let is not supported", `n + 1`: "true or false", `len(s)`: "true or false", `"yes"`: "true or false",
		strings.Repeat("n+", 20_000) + "n": "exceeds maximum", strings.Repeat(" ", 70_000) + "n": "limit of 64 KiB",
	} {
		if _, err := CompileCondition(source); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%.40s gives %.200v, want one line with %q", source, err, want)
		}
	}
}

func TestFailures(t *testing.T) {
	long := core.Event(`{"s":"abc","l":[` + strings.Repeat("1,", 2000) + `1]}`)
	for source, want := range map[string]string{
		`s > 1`: "string > int", `s * 2`: "string * int", `gone + 1`: `field "gone" is missing`, `l[0] / 0`: "not a finite number",
		`l[0] % (l[0] - 1)`: "divide by zero", `epochMillis(s)`: "not a time",
		`all(l, all(l, all(l, # > 0)))`: "limit of 1000000 steps", `uniq(l)`: "limit of 1000000 steps",
		`reduce(l, #acc + #acc, s)`: "limit of 64 MiB", `1..l[0] * 1000000000`: "memory budget", `reduce(l, [#acc], 0)`: "256 levels",
	} {
		e, err := Compile(source)
		if err != nil {
			t.Errorf("%s: %v", source, err)
		} else if _, err := e.Value(long); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", source, err, want)
		}
	}
}
