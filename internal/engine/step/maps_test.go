package step_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/engine/step"
)

func TestAMapAgreesWithAPlainOneThroughFailuresAndCommits(t *testing.T) {
	inBothModes(t, func(t *testing.T, r *rig) {
		random := rand.New(rand.NewPCG(1, 2))
		// Neither a key nor a map may see one whose name begins with its own.
		places := [][2]string{{"a", "m"}, {"a", "mm"}, {"am", "m"}}
		models := []map[string]int{{}, {}, {}}
		for range 6000 {
			i, fails := random.IntN(len(places)), random.IntN(4) == 0
			model := maps.Clone(models[i])
			r.try(places[i][0], func(c core.Context) error {
				for range random.IntN(12) {
					exercise(t, random, core.MapOf[[]int](c, places[i][1]), model)
				}
				if fails {
					return errors.New("undo it")
				}
				models[i] = model
				return nil
			})
			if (len(r.Dead) > 0) != fails || t.Failed() {
				t.Fatalf("set aside: %v", r.Dead)
			}
			if r.Reset(); random.IntN(5) == 0 {
				r.commit()
			}
		}
		for _, place := range places {
			r.do(place[0], func(c core.Context) {
				m := core.MapOf[[]int](c, place[1])
				for key := range m.Range("", "") {
					m.Delete(key)
				}
			})
		}
		r.expectNothingKept()
	})
}

// deletions counts the ranges that a save deletes. A stored tree's scans step over each.
type deletions struct {
	step.Changes
	ranges int
}

func (d *deletions) Delete(from, to string) {
	d.ranges++
	d.Changes.Delete(from, to)
}

func TestKeysThatAreDeletedOneByOneCostLaterRangesNothing(t *testing.T) {
	const keys = 1000
	for name, perRange := range map[string]int{"as a queue": 1, "in one pass": keys} {
		r := newRig(t, true)
		r.do("a", func(c core.Context) {
			for n := range int64(keys + 1) {
				core.MapOf[int](c, "m").Put(core.NumberKey(n), 1)
			}
		})
		r.commit()
		before := r.store.Reads
		for range keys / perRange {
			r.do("a", func(c core.Context) {
				m, left := core.MapOf[int](c, "m"), perRange
				for key := range m.Range("", "") {
					if m.Delete(key); left == 1 {
						break
					}
					left--
				}
			})
		}
		var deleted deletions
		r.store.Change(func(c step.Changes) {
			deleted.Changes = c
			r.Save(&deleted)
		})
		if reads := r.store.Reads - before; reads > 10*keys || deleted.ranges > 130 {
			t.Errorf("%s: %d keys took %d reads, and left %d deletions", name, keys, reads, deleted.ranges)
		}
	}
}

// exercise does one thing to a map and to its model.
func exercise(t *testing.T, random *rand.Rand, m core.Map[[]int], model map[string]int) {
	n := random.Int64N(200) - 100
	key, to := core.NumberKey(n), core.NumberKey(n+random.Int64N(12))
	if random.IntN(30) == 0 {
		to = ""
	}
	inRange := func(k string, _ int) bool { return k >= key && (to == "" || k < to) }
	switch random.IntN(12) {
	case 0:
		m.Delete(key)
		delete(model, key)
	case 1:
		m.DeleteRange(key, to)
		maps.DeleteFunc(model, inRange)
	case 2, 3:
		got, found := m.Get(key)
		if want, has := model[key]; found != has || found && got[0] != want {
			t.Errorf("entry %d is %v, and should be %d", n, got, want)
		} else if found {
			got[0] = -1 // which is not Put, and so must not count
		}
	case 4, 5:
		var got, want []string
		for k, v := range m.Range(key, to) {
			got = append(got, fmt.Sprintf("%x %d", k, v[0]))
		}
		for _, k := range slices.Sorted(maps.Keys(model)) {
			if inRange(k, 0) {
				want = append(want, fmt.Sprintf("%x %d", k, model[k]))
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("the range is %v, and should be %v", got, want)
		}
	default:
		model[key] = random.IntN(1000)
		m.Put(key, []int{model[key]})
	}
}

func TestALargeMapIsReadAndWrittenByTheEntry(t *testing.T) {
	r := newRig(t, true)
	r.do("a", func(c core.Context) {
		for i := range int64(10_000) {
			core.MapOf[int64](c, "m").Put(core.NumberKey(i), i)
			c.SetTimer(fmt.Sprint(i), 1000+i)
		}
	})
	r.commit()
	r.store.Reads, r.store.Written = 0, 0
	r.do("a", func(c core.Context) {
		m := core.MapOf[int64](c, "m")
		m.DeleteRange("", core.NumberKey(5000))
		for key, n := range m.Range("", "") {
			m.Put(key, n+1)
			break
		}
		c.SetTimer("77", 5)
	})
	if r.commit(); r.store.Reads > 20 || r.store.Written > 150 {
		t.Errorf("%d entries were read and %d bytes written", r.store.Reads, r.store.Written)
	}

	if holds, _ := step.HoldsKeys(r.store); !holds {
		t.Error("a key with only entries does not count as held")
	}
	r.store.Change(step.Erase)
	r.expectNothingKept()
}
