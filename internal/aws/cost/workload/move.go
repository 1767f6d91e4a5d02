package workload

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/metrics"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/polyp-run/polyp/internal/aws/cost"
	"github.com/polyp-run/polyp/internal/aws/stack"
	"github.com/polyp-run/polyp/internal/engine/lane"
	"github.com/polyp-run/polyp/internal/sim/world"
)

// Move is changes of lanes under traffic, with DynamoDB's limit for a partition enforced.
// Each key has had one reading, and its second gives a result.
type Move struct {
	Keys int
	// Lanes has the first number of lanes, and then that of each deploy. Those are three hours apart.
	Lanes []int
	// Whole has each key hold its reading, in place of a count and a sum.
	Whole bool
	// Rate is how many keys get their second reading each second, for half a minute from the start of each
	// pause, or while that lasts. At other times it is a twentieth of that, which makes a run quicker.
	Rate int
	// Tuning may be left zero.
	Tuning lane.Tuning
}

// MoveRun is what one deploy of a Move came to.
type MoveRun struct {
	// Wait is the longest from a reading to its result.
	Wait time.Duration
	// Pauses counts the handovers, and Took is the time from the deploy to the end of the last.
	Pauses int
	Took   time.Duration
	// TableBytes is the state's size before. WriteUnits and LargestCommit, in bytes, are the handover's.
	TableBytes, LargestCommit int
	WriteUnits                float64
	// Heap is the most by which the live heap grew, with the simulated table and all functions in it.
	Heap int

	paused   bool
	pausedAt time.Duration
}

const (
	// moveStride is a prime. It scatters the keys of the traffic, and repeats none.
	moveStride = 7919
	movePack   = 5000
	// moveTime is assumed for each kilobyte that a handover reads from the table or writes to it.
	moveTime = 250 * time.Microsecond
)

func (m Move) in(lanes int) Workload {
	holds := ", aggregate: {readings: count(), seq: sum(seq)}"
	if m.Whole {
		holds = ""
	}
	return Workload{Source: fmt.Sprintf(`
lanes: %d
actors:
  - {name: in, type: input, params: {clock: arrival}}
  - {name: pair, type: window, params: {method: count, number: 2%s}, group: {by: device}}
  - {name: out, type: output}
links: [{from: in, to: pair}, {from: pair, to: out}]`, lanes, holds)}
}

// reading has a key of 12 hexadecimal digits, which compresses as badly as real ids do.
func reading(key int) []byte {
	hash := xxhash.Sum64String(fmt.Sprint(key))
	return fmt.Appendf(nil, `{"device":"%012x","ts":%d,"temp":%.2f,"status":"ok","seq":%d}`+"\n", hash>>16, 1_700_000_000_000+key*10, 15+float64(hash%1500)/100, key)
}

// Measure fills the keys and deploys each change. It checks each result, and the count of the keys that are left.
func (m Move) Measure(ctx context.Context) (runs []MoveRun, err error) {
	w, err := m.filled()
	if err != nil {
		return nil, err
	}
	defer w.Close()
	paired := 0
	for turn := range len(m.Lanes) - 1 {
		run, err := m.deploy(w, turn, &paired)
		if err == nil {
			err = checkKeys(ctx, w, m.Keys-paired)
		}
		if err != nil {
			return nil, fmt.Errorf("from %d lanes to %d: %w", m.Lanes[turn], m.Lanes[turn+1], err)
		}
		runs = append(runs, *run)
	}
	return runs, nil
}

func (m Move) deploy(w *world.World, turn int, paired *int) (*MoveRun, error) {
	next, err := m.in(m.Lanes[turn+1]).Pipeline()
	if err = cmp.Or(err, w.RunUntil(w.Now()+3*time.Hour)); err != nil {
		return nil, err
	}
	run, sent, before := &MoveRun{TableBytes: cost.TableBytes(w)}, map[int]time.Duration{}, len(w.Outputs("out"))
	run.watch(w)
	began := w.Now()
	for err = w.Deploy(next); err == nil && run.Took == 0; {
		rate := m.Rate
		if !run.paused && w.Now()-max(began, run.pausedAt) >= 30*time.Second {
			rate = max(rate/20, 1)
		}
		for i := range rate {
			key := *paired * moveStride % m.Keys
			sent[key] = w.Now() + time.Duration(i)*time.Second/time.Duration(rate)
			w.Send(sent[key], "in", string(reading(key)))
			*paired++
		}
		if err = w.RunUntil(w.Now() + time.Second); *paired > m.Keys {
			err = errors.New("the move has outlasted the traffic")
		} else if err == nil {
			err = run.follow(w, began)
		}
	}
	if err := cmp.Or(err, w.Settle(24*time.Hour)); err != nil {
		return nil, err
	}
	w.Observe = nil
	for _, output := range w.Outputs("out")[before:] {
		key, err := pairedKey(output.Body)
		at, due := sent[key]
		if err != nil || !due {
			return nil, cmp.Or(err, fmt.Errorf("the result %s is one too many", output.Body))
		}
		run.Wait = max(run.Wait, output.At-at)
		delete(sent, key)
	}
	if len(sent) > 0 {
		return nil, fmt.Errorf("%d results are missing", len(sent))
	}
	return run, nil
}

// follow counts the pauses, and sets Took when the last has ended.
func (r *MoveRun) follow(w *world.World, began time.Duration) error {
	ctx, operator := context.Background(), w.Runtime()
	running, err := operator.HandedOver(ctx)
	if err != nil || !running {
		if !r.paused {
			r.Pauses, r.paused, r.pausedAt = r.Pauses+1, true, w.Now()
		}
		return err
	}
	moving, err := operator.Moving(ctx)
	if r.paused = false; !moving {
		r.Took = w.Now() - began
	}
	return err
}

func (m Move) filled() (*world.World, error) {
	p, err := m.in(m.Lanes[0]).Pipeline()
	if err != nil {
		return nil, err
	}
	w, err := world.New(p, world.Options{Latency: cost.CallTime, Tuning: m.Tuning})
	for first := 0; first < m.Keys && err == nil; first += movePack {
		var body []byte
		for key := first; key < min(first+movePack, m.Keys); key++ {
			body = append(body, reading(key)...)
		}
		w.Send(w.Now(), "in", string(body))
		err = w.RunUntil(w.Now() + time.Second)
	}
	return w, err
}

// watch turns the limit on, and has the handover take the time to compute.
func (r *MoveRun) watch(w *world.World) {
	runtime.GC()
	before := liveHeap()
	owed, commit := 0, 0
	w.Throttle = true
	w.Latency = func(c *world.Call) (took time.Duration) {
		if took = cost.CallTime(c); c.Function == stack.TimerHandler {
			took, owed = took+moveTime*time.Duration(owed)/1024, 0
		}
		return took
	}
	w.Observe = func(c *world.Call) {
		if r.Heap = max(r.Heap, liveHeap()-before); c.Function != stack.TimerHandler {
			return
		}
		r.WriteUnits += c.Usage.WriteUnits
		switch c.Op {
		case world.BatchGetItem:
			owed += c.Usage.Bytes
		case world.BatchWriteItem:
			owed, commit = owed+c.Usage.Bytes, commit+c.Usage.Bytes
		case world.PutItem:
			r.LargestCommit, commit = max(r.LargestCommit, commit), 0
		}
	}
}

func liveHeap() int {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}

// pairedKey returns the number of the key whose two readings a result has.
func pairedKey(body string) (int, error) {
	result, err := parseWindow(body)
	if err != nil || result.Readings != 2 || !bytes.Contains(reading(result.Seq/2), []byte(strconv.Quote(result.Key))) {
		return 0, fmt.Errorf("the result %s is not of its key's two readings", body)
	}
	return result.Seq / 2, nil
}

func checkKeys(ctx context.Context, w *world.World, want int) error {
	keys, operator := 0, w.Runtime()
	ids, err := operator.LanesOf(ctx, "pair")
	if err != nil {
		return err
	}
	for _, id := range ids {
		status, err := operator.Status(ctx, id)
		if err != nil {
			return err
		}
		keys += status.Actors["pair"].Keys
	}
	if keys != want {
		return fmt.Errorf("the new lanes hold %d keys, not %d", keys, want)
	}
	return nil
}
