package aggregate

import (
	"fmt"
	"strconv"
	"strings"
)

// function declares an aggregate function.
type function struct {
	name string
	// Of the parameters, x and by are expressions, and any other is a constant.
	parameters []string
	// numeric says that x is a number, and ranks that the function takes "with ties".
	numeric, ranks bool
	// tookPath says that version 1 had the function, with a path for x.
	tookPath bool
	build    func(*builder) (writer, error)
}

var (
	justX = []string{"x"}

	functions = []function{
		{name: "count", parameters: justX, build: buildCount},
		{name: "countDistinct", parameters: justX, build: buildDistinct},
		{name: "approxDistinct", parameters: justX, build: buildApproximate},
		{name: "sum", parameters: justX, numeric: true, tookPath: true, build: buildSum},
		{name: "avg", parameters: justX, numeric: true, tookPath: true, build: buildMean},
		{name: "min", parameters: justX, numeric: true, tookPath: true, build: least.buildExtreme},
		{name: "max", parameters: justX, numeric: true, tookPath: true, build: greatest.buildExtreme},
		{name: "sd", parameters: justX, numeric: true, tookPath: true, build: buildSpread},
		{name: "percentile", parameters: []string{"x", "95"}, numeric: true, build: buildPercentile},
		{name: "first", parameters: justX, tookPath: true, build: least.buildBest},
		{name: "last", parameters: justX, tookPath: true, build: greatest.buildBest},
		{name: "list", parameters: justX, build: buildList},
		{name: "minBy", parameters: []string{"x", "by"}, ranks: true, build: least.buildBest},
		{name: "maxBy", parameters: []string{"x", "by"}, ranks: true, build: greatest.buildBest},
		{name: "top", parameters: []string{"x", "by", "n"}, ranks: true, build: buildTop},
	}
)

// Usage lists the functions with their parameters, for a message.
func Usage() string {
	calls := []string{"count()"}
	for _, f := range functions {
		calls = append(calls, f.name+"("+strings.Join(f.parameters, ", ")+")")
	}
	return strings.Join(calls, ", ")
}

// maxTop bounds the work of one event, and the state that a commit writes whole.
const maxTop = 10_000

// These are what [Set.Bulk] gives for the accumulators that are large when full.
const (
	cardinalityBulk  = 256
	distributionBulk = 32
	tiesBulk         = 32
	entriesToBulk    = 16
)

func buildCount(b *builder) (writer, error) {
	if b.of == nil && b.where == "" {
		return writeCount, nil
	}
	if b.of != nil && b.isCondition(b.of.source) {
		return nil, fmt.Errorf("count(%s) would count false as well as true; write count() where %[1]s", b.of.source)
	}
	return share(b, "count", func() *counter { return &counter{b.of, b.layout.word()} }).write, nil
}

func buildDistinct(b *builder) (writer, error) {
	return share(b, "distinct", func() *distinct {
		m := b.memberSet()
		m.counts = append(m.counts, b.layout.word())
		return &distinct{m, len(m.counts) - 1}
	}).write, nil
}

// memberSet returns one for the call's argument that has room for another column.
func (b *builder) memberSet() *memberSet {
	meaning, full := meaningOf(b.of), 0
	for _, m := range b.memberSets {
		if meaningOf(m.of) != meaning {
			continue
		}
		if len(m.counts) < maxSharing {
			return m
		}
		full++
	}
	m := newMemberSet(b.of, &b.layout, serialOf(&b.mapIDs.memberSets, fmt.Sprint(full, " ", meaning)))
	b.memberSets = append(b.memberSets, m)
	return m
}

func buildApproximate(b *builder) (writer, error) {
	if b.PanePerEvent { // a sketch would save nothing, and be copied for each event
		return buildDistinct(b)
	}
	b.bulk = max(b.bulk, cardinalityBulk)
	return share(b, "approximate", func() *approximate { return &approximate{of: b.of, slot: next(&b.layout.cardinalities)} }).write, nil
}

func (b *builder) numbers() numeric { return numeric{of: b.of, count: b.layout.word()} }

func (b *builder) total() *total {
	return share(b, "total", func() *total { return &total{b.numbers(), b.layout.cell()} })
}

func buildSum(b *builder) (writer, error)  { return b.total().writeSum, nil }
func buildMean(b *builder) (writer, error) { return b.total().writeMean, nil }

func (d direction) buildExtreme(b *builder) (writer, error) {
	return share(b, b.function.name, func() *extreme { return &extreme{b.numbers(), d, b.layout.cell()} }).write, nil
}

func buildSpread(b *builder) (writer, error) {
	return share(b, "spread", func() *spread { return &spread{b.numbers(), b.layout.word(), b.layout.word(), b.layout.cell()} }).write, nil
}

func buildPercentile(b *builder) (writer, error) {
	digits, signed := strings.CutSuffix(b.arguments[1], "%")
	percent, err := strconv.ParseFloat(digits, 64)
	switch {
	case err != nil || !(0 <= percent && percent <= 100):
		return nil, fmt.Errorf("the percentile must be a number from 0 to 100, not %s", b.arguments[1])
	case 0 < percent && percent < 1 && !signed:
		return nil, fmt.Errorf("percentiles run from 0 to 100; write %.10g, or %s%% if so low a one is meant", 100*percent, digits)
	}
	b.bulk = max(b.bulk, distributionBulk)
	return share(b, "percentiles", func() *percentiles { return &percentiles{b.numbers(), next(&b.layout.distributions)} }).writer(percent), nil
}

func buildList(b *builder) (writer, error) {
	return share(b, "list", func() *list {
		l := &list{of: b.of, name: "l" + strconv.Itoa(serialOf(&b.mapIDs.lists, b.part.id)), part: b.part}
		b.lists = append(b.lists, l)
		return l
	}).write, nil
}

func (b *builder) ranking(wanted direction, size int64) *ranking {
	if b.bulk = max(b.bulk, size/entriesToBulk); b.ties {
		b.bulk = max(b.bulk, tiesBulk)
	}
	return share(b, fmt.Sprint("ranking ", wanted, size), func() *ranking {
		r := &ranking{
			of: b.of, by: b.by, wanted: wanted, size: size, ties: b.ties,
			slot: next(&b.layout.rankings), count: b.layout.word(), bar: b.layout.word(),
		}
		if b.ties {
			r.bundlesName, b.tied = "t"+strconv.Itoa(serialOf(&b.mapIDs.ties, b.part.id)), append(b.tied, r)
		}
		return r
	})
}

func (d direction) buildBest(b *builder) (writer, error) {
	if b.ties {
		return b.ranking(d, 1).writeAll, nil
	}
	return b.ranking(d, 1).writeBest, nil
}

func buildTop(b *builder) (writer, error) {
	size, err := strconv.ParseInt(b.arguments[2], 10, 64)
	if err != nil || size < 1 || size > maxTop {
		return nil, fmt.Errorf("the n of top(x, by, n) must be a whole number from 1 to %d, not %s", maxTop, b.arguments[2])
	}
	return b.ranking(greatest, size).writeAll, nil
}
