package sim

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/polyp-run/polyp/internal/aws/stack"
	"github.com/polyp-run/polyp/internal/engine/codec"
	"github.com/polyp-run/polyp/internal/engine/lane"
	"github.com/polyp-run/polyp/internal/engine/step"
	"github.com/polyp-run/polyp/internal/engine/tree"
	"github.com/polyp-run/polyp/internal/sim/world"
)

var table = stack.TableName(world.Stack)

// reading is a store that remembers which pieces were asked for.
type reading struct {
	lane.Store
	asked map[string]bool
}

func (r reading) Get(ctx context.Context, name string, pieces []string) (map[string][]byte, error) {
	for _, piece := range pieces {
		r.asked[name+" p/"+piece] = true
	}
	return r.Store.Get(ctx, name, pieces)
}

// checkStore reads every lane from end to end. Whatever that does not touch is
// garbage, and so is any entry that the model does not account for.
func (r *run) checkStore(x *expectation, flushed bool) {
	ctx, config := context.Background(), r.world.Config()
	store, runtime := reading{config.Store(), map[string]bool{}}, config.Runtime()
	items, held := r.world.Cloud.DynamoDB.Items(table), map[string]int{}
	for _, item := range items {
		name := world.Text(item[stack.PartitionKey])
		if world.Text(item[stack.SortKey]) != "head" || strings.HasPrefix(name, "#") {
			continue
		}
		stage, number, _ := strings.Cut(name, "/")
		status, err := runtime.Status(ctx, lane.ID{Stage: stage, Number: int(number[0] - '0')})
		must(err)
		removed := slices.DeleteFunc(status.Removed, func(actor string) bool { return actor == branchTally && r.current.branch != talliedBranch })
		finished, holds := !status.Unsent && status.Calls+status.Waiting+status.Filed+len(status.Gaps)+len(status.Stopped)+len(removed) == 0, 0
		for actor, census := range status.Actors {
			finished = finished && (!r.patient || census.Due == step.Never)
			for _, n := range census.Held {
				holds, held[firstName(actor)] = holds+n, held[firstName(actor)]+n
			}
		}
		if !finished {
			failf("progress: lane %s has not finished: %+v", name, status)
		}

		entries := r.countEntries(store, name, flushed)
		// An event in a window's map may have a pane, or a pane and a suffix, to itself.
		if entries['l'] > holds || entries['m'] > 2*holds || entries['d'] != status.DeadLetters || entries['g']+entries['h']+entries['p']+entries['q']+entries['n']+entries['r']+entries['u'] > 0 || r.patient && entries['t'] > 0 {
			failf("garbage: lane %s holds %d events and %d dead letters, and has the entries %v", name, holds, status.DeadLetters, entries)
		}
	}
	for _, item := range items {
		if name := world.Text(item[stack.PartitionKey]) + " " + world.Text(item[stack.SortKey]); !strings.HasSuffix(name, " head") && !store.asked[name] {
			failf("garbage: nothing refers to the piece %s (flushed: %t)", name, flushed)
		}
	}
	for _, s := range r.stages {
		if held[s.name] != x.held[s.name] {
			failf("results: %s holds %d events, and should hold %d", s.name, held[s.name], x.held[s.name])
		}
	}
}

// countEntries counts a lane's keys by their first letter.
func (r *run) countEntries(store lane.Store, name string, flushed bool) map[byte]int {
	ctx := context.Background()
	stored, err := store.Head(ctx, name)
	must(err)
	var head struct {
		Tree tree.Root `cbor:"5,keyasint"`
	}
	must(codec.Unseal(stored.Data, &head))
	root, err := tree.Open(head.Tree, nil, nil, tree.DefaultShape)
	if must(err); root.HasDrops() {
		failf("garbage: lane %s still stores data that it has dropped (flushed: %t)", name, flushed)
	}

	volume, err := lane.OpenVolume(ctx, store, r.world.Config().Random, name)
	must(err)
	entries, expired := map[byte]int{}, "i"+step.TimeKey(r.world.Time().Add(-remember-24*time.Hour/2).UnixMilli())
	must(volume.Scan("", "\xff", func(key string, _ []byte) bool {
		if key[0] == 'a' { // an actor's prefix
			_, key, _ = strings.Cut(key, "\x00")
		}
		if entries[key[0]]++; flushed && key[0] == 'i' && key < expired {
			failf("garbage: lane %s has kept a source id for too long", name)
		}
		return true
	}))
	return entries
}
