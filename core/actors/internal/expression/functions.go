package expression

import (
	"bytes"

	"github.com/polyp-run/polyp/core/actors/internal/number"
	"github.com/polyp-run/polyp/internal/engine/instant"
)

// Lists of arguments that many functions take.
var (
	aNumber    = []kind{numberKind}
	twoNumbers = []kind{numberKind, numberKind}
	aText      = []kind{textKind}
	twoTexts   = []kind{textKind, textKind}
	aList      = []kind{listKind}
	twoScalars = []kind{numberKind | textKind, numberKind | textKind}
	twoOfAny   = []kind{anyKind, anyKind}
)

var prefixOperators = map[string]*function{
	"!":   {takes: []kind{boolKind}, gives: boolKind, run: not},
	"not": {takes: []kind{boolKind}, gives: boolKind, run: not},
	"-":   unary(number.Number.Negated),
	"+":   unary(func(n number.Number) number.Number { return n }),
}

var operators = map[string]*function{
	"+":  {takes: twoScalars, alike: true, arithmetic: true, gives: numberKind | textKind, run: add, quick: quickArithmetic(func(a, b float64) float64 { return a + b })},
	"-":  binary(subtract).withQuick(quickArithmetic(func(a, b float64) float64 { return a - b })),
	"*":  binary(number.Number.Times).withQuick(quickArithmetic(func(a, b float64) float64 { return a * b })),
	"/":  {takes: twoNumbers, arithmetic: true, gives: numberKind, run: divide},
	"%":  {takes: twoNumbers, arithmetic: true, gives: numberKind, run: remainder, quick: quickRemainder},
	"**": powerOperator,
	"^":  powerOperator,
	"..": {takes: twoNumbers, gives: listKind, run: span},

	"==": {takes: twoOfAny, gives: boolKind, quick: quickEqual(true), glance: glanceAtEquality(true), run: func(e *evaluation, a []*value) (value, error) { return e.equal(a[0], a[1]) }},
	"!=": {takes: twoOfAny, gives: boolKind, quick: quickEqual(false), glance: glanceAtEquality(false), run: func(e *evaluation, a []*value) (value, error) { return negated(e.equal(a[0], a[1])) }},
	"<":  comparison(-1, -1),
	"<=": comparison(-1, 0),
	">":  comparison(1, 1),
	">=": comparison(0, 1),
	"in": {takes: []kind{anyKind, listKind | objectKind}, gives: boolKind, run: in},

	"matches":    {takes: twoTexts, gives: boolKind, prepare: withPattern(matches)},
	"contains":   textTest(bytes.Contains),
	"startsWith": textTest(bytes.HasPrefix),
	"endsWith":   textTest(bytes.HasSuffix),
}

var (
	powerOperator   = &function{takes: twoNumbers, arithmetic: true, gives: numberKind, run: power}
	sliceOperator   = &function{takes: []kind{listKind | textKind, numberKind, numberKind}, gives: listKind | textKind, run: slice}
	inRangeOperator = &function{takes: []kind{anyKind, numberKind, numberKind}, gives: boolKind, run: inRange}
)

// functions has none that reads a clock, the machine's time zone or a random source, since a retry must give the same result.
var functions = map[string]*function{
	"abs":     unary(abs),
	"ceil":    rounding(number.Ceiling),
	"floor":   rounding(number.Floor),
	"round":   rounding(number.Nearest),
	"int":     {takes: twoScalars[:1], arithmetic: true, gives: numberKind, run: toInt},
	"float":   {takes: twoScalars[:1], arithmetic: true, gives: numberKind, run: toFloat},
	"decimal": {takes: twoScalars[:1], arithmetic: true, gives: numberKind, run: toDecimal},
	"min":     statistic(extreme(-1)),
	"max":     statistic(extreme(1)),
	"mean":    statistic(mean),
	"median":  statistic(median),

	"lower":       {takes: aText, gives: textKind, run: lower},
	"upper":       {takes: aText, gives: textKind, run: upper},
	"trim":        {takes: twoTexts, optional: 1, gives: textKind, run: trim},
	"trimPrefix":  trimming(bytes.TrimPrefix),
	"trimSuffix":  trimming(bytes.TrimSuffix),
	"hasPrefix":   textTest(bytes.HasPrefix),
	"hasSuffix":   textTest(bytes.HasSuffix),
	"indexOf":     textSearch(bytes.Index),
	"lastIndexOf": textSearch(bytes.LastIndex),
	"replace":     {takes: []kind{textKind, textKind, textKind, numberKind}, optional: 1, gives: textKind, run: replace},
	"repeat":      {takes: []kind{textKind, numberKind}, gives: textKind, run: repeat},
	"split":       splitting(false),
	"splitAfter":  splitting(true),
	"groups":      {takes: twoTexts, gives: listKind, prepare: withPattern(groups)},
	"join":        {takes: []kind{listKind, textKind}, optional: 1, gives: textKind, run: join},
	"string":      {takes: []kind{someKind}, gives: textKind, run: toText},
	"toJSON":      {takes: []kind{someKind}, gives: textKind, run: toJSON},
	"fromJSON":    {takes: aText, gives: anyKind, run: fromJSON},
	"toBase64":    {takes: aText, gives: textKind, run: toBase64},
	"fromBase64":  {takes: aText, gives: textKind, run: fromBase64},

	"len":     {takes: []kind{textKind | listKind | objectKind}, gives: numberKind, run: func(e *evaluation, a []*value) (value, error) { return integerOf(e.size(*a[0])), nil }},
	"first":   elementAt(0),
	"last":    elementAt(-1),
	"get":     {takes: []kind{someKind, numberKind | textKind}, gives: anyKind, run: get},
	"take":    {takes: []kind{listKind, numberKind}, gives: listKind, run: take},
	"reverse": {takes: aList, gives: listKind, run: reverse},
	"sort":    {takes: []kind{listKind, textKind}, optional: 1, gives: listKind, run: sortItems},
	"uniq":    {takes: aList, gives: listKind, run: uniq},
	"concat":  {takes: aList, repeats: true, gives: listKind, run: concat},
	"flatten": {takes: aList, gives: listKind, run: flatten},
	"keys":    ofMembers(func(m member) value { return textOf(m.name) }),
	"values":  ofMembers(func(m member) value { return m.value }),

	"all":           {takes: aList, gives: boolKind, each: func(l loop, _ []*value) (value, error) { return l.decide(false) }},
	"any":           {takes: aList, gives: boolKind, each: func(l loop, _ []*value) (value, error) { return l.decide(true) }},
	"none":          {takes: aList, gives: boolKind, each: func(l loop, _ []*value) (value, error) { return negated(l.decide(true)) }},
	"one":           {takes: aList, gives: boolKind, each: one},
	"count":         {takes: aList, gives: numberKind, each: count},
	"sum":           {takes: aList, arithmetic: true, gives: numberKind, each: sum},
	"filter":        {takes: aList, gives: listKind, each: filter},
	"map":           {takes: aList, gives: listKind, each: mapItems},
	"find":          finding(forward, itemFound),
	"findIndex":     finding(forward, indexFound),
	"findLast":      finding(backward, itemFound),
	"findLastIndex": finding(backward, indexFound),
	"sortBy":        {takes: []kind{listKind, textKind}, optional: 1, gives: listKind, each: sortBy},
	"groupBy":       {takes: aList, gives: objectKind, each: groupBy},
	"reduce":        {takes: []kind{listKind, anyKind}, optional: 1, gives: anyKind, each: reduce},

	"type":        {takes: []kind{anyKind}, gives: textKind, run: typeOf},
	"epochMillis": {takes: twoScalars[:1], gives: numberKind, run: epochMillis},
	"formatTime":  {takes: []kind{numberKind | textKind, textKind, textKind}, optional: 1, gives: textKind, prepare: withFormat(instant.NewWriter, formatTime)},
	"parseTime":   {takes: []kind{textKind, textKind, textKind}, optional: 1, gives: numberKind, prepare: withFormat(instant.NewReader, parseTime)},
}

var typeNames = map[kind][]byte{
	nullKind: []byte("nil"), boolKind: []byte("bool"), numberKind: []byte("float"), hugeKind: []byte("float"),
	textKind: []byte("string"), listKind: []byte("array"), objectKind: []byte("map"),
}

func typeOf(_ *evaluation, a []*value) (value, error) {
	if a[0].kind == numberKind && a[0].number.IsInteger() {
		return textOf([]byte("int")), nil
	} else if a[0].number.IsDecimal() {
		return textOf([]byte("decimal")), nil
	}
	return textOf(typeNames[a[0].kind]), nil
}
