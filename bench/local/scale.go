package main

import (
	"fmt"
	"os"
	"path/filepath"
)

const (
	// mostGrowth bounds the time per event at each tenfold step.
	mostGrowth = 1.5
	// scaleEvents gives each of a million keys one whole window of perKey events.
	perKey      = 4
	scaleEvents = perKey * 1_000_000
)

// series is one pipeline at sizes that are each ten times the last.
type series struct {
	title string
	sizes []int
	at    func(size int) (point, error)
}

// point is a series at one size.
type point struct {
	job
	// events is how many the job reads. lines is how many results it must give, or 0 if that is left to the other tables.
	events, lines int
}

func (b *bench) allSeries() (all []series) {
	for _, w := range workloads {
		all = append(all, series{"Events: " + w.name, []int{eventCount, 10 * eventCount}, func(count int) (point, error) {
			j, err := b.workloadJob(w, count)
			return point{job: j, events: count}, err
		}})
	}
	const (
		counting = "params: {method: count, number: %d}"
		timing   = "params: {method: time, number: %d, timestamp: ts, aggregate: {count: count(), temp: avg(temp)}}"
		byDevice = ", group: {by: device}"
	)
	keys := []int{100, 1000, 10_000, 100_000, 1_000_000}
	return append(all,
		series{"Keys: count window of 4", keys, func(n int) (point, error) {
			return b.windowPoint(fmt.Sprintf(counting, perKey)+byDevice, n, perKey)
		}},
		// The window grows with the keys, so that every size gives as many results.
		series{"Keys: event-time window, 4 events a key", keys, func(n int) (point, error) {
			return b.windowPoint(fmt.Sprintf(timing, n*perKey*spacing)+byDevice, n, perKey)
		}},
		series{"Window: count, ungrouped", []int{100, 1000, 10_000, 100_000}, func(n int) (point, error) {
			return b.windowPoint(fmt.Sprintf(counting, n), keyCount, n)
		}},
		series{"Window: event time, in seconds", []int{10, 100, 1000, 10_000}, func(n int) (point, error) {
			return b.windowPoint(fmt.Sprintf(timing, n*1000)+byDevice, keyCount, n*1000/spacing/keyCount)
		}},
	)
}

// windowPoint runs one window, each of whose results stands for perResult events.
func (b *bench) windowPoint(window string, keys, perResult int) (point, error) {
	events, err := b.events(scaleEvents, keys)
	if err != nil {
		return point{}, err
	}
	pipeline := filepath.Join(b.dir, fmt.Sprintf("window-%d-%d.yaml", keys, perResult))
	text := `actors: [{name: in, type: input}, {name: window, type: window, ` + window + `}, {name: out, type: output}]
links: [{from: in, to: window}, {from: window, to: out}]`
	return point{b.polypJob(pipeline, events), scaleEvents, scaleEvents / perResult}, os.WriteFile(pipeline, []byte(text), 0o600)
}

func (b *bench) atScale() error {
	startTable("At ten times the size", "What grows", "Size", "Time an event", "Growth", "CPU time an event", "Memory")
	for _, s := range b.allSeries() {
		var before float64
		for i, size := range s.sizes {
			p, err := s.at(size)
			if err != nil {
				return err
			}
			f, err := b.measurePoint(p)
			if err != nil {
				return fmt.Errorf("%s, at %d: %w", s.title, size, err)
			}
			title, growth, nanoseconds := s.title, "", 1e9/float64(p.events)
			each := f.wall * nanoseconds
			if i > 0 {
				title, growth = "", fmt.Sprintf("%.2f", each/before)
				b.expect(each <= before*mostGrowth, "%s grows %s times at %d", s.title, growth, size)
			}
			fmt.Printf("| %s | %d | %.0f ns | %s | %.0f ns | %.0f MiB |\n", title, size, each, growth, f.cpu*nanoseconds, f.memory)
			before = each
		}
	}
	return nil
}

func (b *bench) measurePoint(p point) (figures, error) {
	all, err := b.measure(p.job)
	if err != nil {
		return figures{}, err
	}
	lines, err := countLines(p.results)
	if err == nil && p.lines != 0 && lines != p.lines {
		err = fmt.Errorf("there are %d results, not %d", lines, p.lines)
	}
	return all[0], err
}
