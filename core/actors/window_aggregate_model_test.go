package actors_test

import (
	"cmp"
	"math"
	"slices"
)

// row is an event of the tests of aggregates. I numbers them, and T is their time.
type row struct {
	I  int      `json:"i"`
	T  int64    `json:"t"`
	V  *float64 `json:"v,omitempty"`
	U  any      `json:"u,omitempty"`
	OK bool     `json:"ok"`
}

// naive is an aggregate worked out the slow and plain way, from a window's rows in order.
type naive func(rows []row) any

var naiveAggregates = map[string]naive{
	"count()":                    func(rows []row) any { return len(rows) },
	"count() where ok":           whereOK(func(rows []row) any { return len(rows) }),
	"count(u)":                   func(rows []row) any { return len(us(rows)) },
	"sum(v)":                     ofNumbers(addUp),
	"sum((v ?? 0) * i) where ok": whereOK(sumOfProducts),
	"avg(v)":                     ofNumbers(func(vs []float64) float64 { return addUp(vs) / float64(len(vs)) }),
	"min(v)":                     ofNumbers(slices.Min),
	"max(v) where ok":            whereOK(ofNumbers(slices.Max)),
	"first(u)":                   func(rows []row) any { return firstOf(us(rows)) },
	"last(u) where ok":           whereOK(func(rows []row) any { return firstOf(reversed(us(rows))) }),
	"list(u)":                    func(rows []row) any { return us(rows) },
	"list(i) where ok":           whereOK(func(rows []row) any { return is(rows) }),
	"countDistinct(u)":           distinctUs,
	"countDistinct(u) where ok":  whereOK(distinctUs),
	`countDistinct(repeat("x", 50) + string(i % 30))`: func(rows []row) any { // long, to fill several buckets
		seen := map[int]bool{}
		for _, r := range rows {
			seen[r.I%30] = true
		}
		return len(seen)
	},
	"countDistinct(v)":           func(rows []row) any { return len(slices.Compact(sortedVs(rows))) },
	"approxDistinct(u)":          distinctUs, // exact while they are few
	"percentile(v, 0)":           percentile(0),
	"percentile(v, 50)":          percentile(50),
	"percentile(v, 90) where ok": whereOK(percentile(90)),
	"minBy(i, v)":                func(rows []row) any { return firstOf(is(ranked(rows, -1, 1, false))) },
	"maxBy(i, v) where ok":       whereOK(func(rows []row) any { return firstOf(is(ranked(rows, 1, 1, false))) }),
	"minBy(i, v) with ties":      func(rows []row) any { return is(ranked(rows, -1, 1, true)) },
	"maxBy($env, v) with ties":   func(rows []row) any { return ranked(rows, 1, 1, true) },
	"top(i, v, 3)":               func(rows []row) any { return is(ranked(rows, 1, 3, false)) },
	"top(i, v, 3) with ties":     func(rows []row) any { return is(ranked(rows, 1, 3, true)) },
	"top(i + 0, v, 40) where ok": whereOK(func(rows []row) any { return is(ranked(rows, 1, 40, false)) }),
}

// naiveTies serves rows that are many and close together, so that a pane has scores of ties.
var naiveTies = map[string]naive{
	"maxBy(i, v) with ties":          func(rows []row) any { return is(ranked(rows, 1, 1, true)) },
	"minBy(i, v) with ties where ok": whereOK(func(rows []row) any { return is(ranked(rows, -1, 1, true)) }),
	"top(i, v, 20) with ties":        func(rows []row) any { return is(ranked(rows, 1, 20, true)) },
}

func whereOK(f naive) naive {
	return func(rows []row) any {
		return f(slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !r.OK }))
	}
}

func ofNumbers(f func([]float64) float64) naive {
	return func(rows []row) any {
		if vs := sortedVs(rows); len(vs) > 0 {
			return f(vs)
		}
		return nil
	}
}

func sortedVs(rows []row) (vs []float64) {
	for _, r := range rows {
		if r.V != nil {
			vs = append(vs, *r.V)
		}
	}
	slices.Sort(vs)
	return vs
}

func addUp(vs []float64) (sum float64) {
	for _, v := range vs {
		sum += v
	}
	return sum
}

func sumOfProducts(rows []row) any {
	if len(rows) == 0 {
		return nil
	}
	var sum float64
	for _, r := range rows {
		if r.V != nil {
			sum += *r.V * float64(r.I)
		}
	}
	return sum
}

func percentile(percent float64) naive {
	return ofNumbers(func(vs []float64) float64 { return vs[max(int(math.Ceil(percent*float64(len(vs))/100))-1, 0)] })
}

func us(rows []row) []any {
	values := []any{}
	for _, r := range rows {
		if r.U != nil {
			values = append(values, r.U)
		}
	}
	return values
}

func is(rows []row) []any {
	values := []any{}
	for _, r := range rows {
		values = append(values, r.I)
	}
	return values
}

func distinctUs(rows []row) any {
	seen := map[any]bool{}
	for _, u := range us(rows) {
		seen[u] = true
	}
	return len(seen)
}

func firstOf(values []any) any {
	if len(values) == 0 {
		return nil
	}
	return values[0]
}

func reversed(values []any) []any {
	slices.Reverse(values)
	return values
}

// ranked gives the n rows with the greatest v or, with a sign of -1, the least.
func ranked(rows []row, sign, n int, ties bool) []row {
	rows = slices.DeleteFunc(append([]row{}, rows...), func(r row) bool { return r.V == nil })
	slices.SortStableFunc(rows, func(a, b row) int { return sign * cmp.Compare(*b.V, *a.V) })
	for ties && n < len(rows) && *rows[n].V == *rows[n-1].V {
		n++
	}
	return rows[:min(n, len(rows))]
}
