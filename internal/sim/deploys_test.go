package sim

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/polyp-run/polyp/internal/aws/stack"
	"github.com/polyp-run/polyp/internal/engine/codec"
	"github.com/polyp-run/polyp/internal/sim/world"
)

// version is all that differs between the deployments of one plan. None of it may
// change what the plan's own stages give.
type version struct {
	lanes  int
	fuse   string
	branch branchKind
	// renamed is the actor that has newSuffix after its name, or "".
	renamed string
}

const (
	duringAMove = "deploy: while a handover moves keys"
	renameSeen  = "deploy: actor renamed"
	newSuffix   = "_anew"
)

var fusions = []string{"false", "true", "all"}

// update is a deployment under traffic.
type update struct {
	version
	// at is when it begins, unless the one before is still under way.
	at time.Duration
	// stagger is how far apart the functions and roles are replaced.
	stagger time.Duration
	// linger is how long replaced code is still invoked.
	linger time.Duration
	// abandoned says that it fails half way and is rolled back.
	abandoned bool
	// hasty says that it does not wait for the last handover to end.
	hasty bool
}

// addUpdates changes one or more things at a time, or goes back to the version before.
func (p *plan) addUpdates() {
	now, before, renamable := p.first, p.first, p.pickRenamable()
	for range pick(p.dice, 1, 1, 2, 3) {
		next := now
		if p.oneIn(4) {
			next = before
		}
		for next == now {
			next.lanes = pick(p.dice, now.lanes, p.between(1, 3))
			next.fuse = pick(p.dice, now.fuse, pick(p.dice, fusions...))
			next.branch = pick(p.dice, now.branch, pick(p.dice, branchKinds...))
			next.renamed = pick(p.dice, now.renamed, now.renamed, "", renamable)
		}
		u := update{
			version: next, at: pick(p.dice, p.sends...).at + p.within(-4*time.Second, time.Second)/pick[time.Duration](p.dice, 1, 100),
			stagger: pick(p.dice, 0, 50*time.Millisecond, 3*time.Second, 40*time.Second), linger: pick(p.dice, 0, 0, 5*time.Second, time.Minute),
			abandoned: p.oneIn(5), hasty: p.oneIn(2),
		}
		if p.updates = append(p.updates, u); !u.abandoned {
			now, before = next, now
		}
	}
	times := make([]time.Duration, len(p.updates))
	for i, u := range p.updates {
		times[i] = u.at
	}
	for i, at := range slices.Sorted(slices.Values(times)) {
		p.updates[i].at = at
	}
}

var nameAndType = regexp.MustCompile(`^\{name: ([\w-]+), type: (\w+)`)

// pickRenamable returns an actor that is neither a source nor an output, or "". Nor is it a sample, whose name seeds its random draws.
func (p *plan) pickRenamable() string {
	var names []string
	for _, actor := range p.actors {
		if found := nameAndType.FindStringSubmatch(actor); found[1] != "in" && !slices.Contains([]string{"input", "output", "sample"}, found[2]) {
			names = append(names, found[1])
		}
	}
	if len(names) == 0 {
		return ""
	}
	return pick(p.dice, names...)
}

// rename gives a file the version's new name.
func (v version) rename(file string) string {
	if old := v.renamed; old != "" {
		file = regexp.MustCompile(`\b(from|to|stats): `+old+`\b`).ReplaceAllString(file, "${0}"+newSuffix)
		file = strings.Replace(file, "{name: "+old+",", "{name: "+old+newSuffix+", was: "+old+",", 1)
	}
	return file
}

// firstName is the name by which the models know an actor.
func firstName(actor string) string { return strings.TrimSuffix(actor, newSuffix) }

// schedule makes the updates one after another.
func (r *run) schedule(updates []update) {
	if len(updates) == 0 {
		return
	}
	r.world.At(updates[0].at, func() {
		if len(updates) > 1 && updates[1].hasty {
			r.stall = stall{writes: r.between(3, 24)}
		}
		r.begin(updates[0], func() { r.schedule(updates[1:]) })
	})
}

// stall holds up a handover after some writes, so that a hasty update finds it half done.
type stall struct {
	writes int
	until  time.Duration
}

func (s *stall) holdsUp(c *world.Call) bool {
	if c.Function != stack.TimerHandler || c.Op != world.PutItem {
		return false
	}
	if s.writes--; s.writes == 0 {
		s.until = c.At + 90*time.Second
	}
	return c.At < s.until
}

// begin makes an update, and a rollback if that fails.
func (r *run) begin(u update, then func()) {
	w, c := r.world, r.watch.counts
	if r.putOff(u, func() { r.begin(u, then) }) {
		return
	}
	from := r.current
	for name, happens := range map[string]bool{
		"staggered": u.stagger > 0, "abandoned": u.abandoned, "back to the version before": u.version == r.previous,
		"more lanes": !from.isAuto() && u.lanes > from.lanes, "fewer lanes": !u.isAuto() && u.lanes < from.lanes,
		"to lanes: auto": u.isAuto() && !from.isAuto(), "from lanes: auto": from.isAuto() && !u.isAuto(),
		"fuse from " + from.fuse + " to " + u.fuse: u.fuse != from.fuse,
		"branch added": from.branch == noBranch && u.branch != noBranch, "branch removed": from.branch != noBranch && u.branch == noBranch,
		"actor renamed": u.renamed != "" && from.renamed == "", "old name back": u.renamed == "" && from.renamed != "",
		"branch replaced": from.branch != noBranch && u.branch != noBranch && u.branch != from.branch,
	} {
		if happens {
			c["deploy: "+name]++
		}
	}
	r.roll(u, func(succeeded bool) {
		if succeeded {
			r.previous = from
			then()
			return
		}
		w.At(w.Now()+pick(r.dice, 0, 2*time.Second, 2*time.Minute), func() { r.rollBack(update{version: from, stagger: u.stagger, linger: u.linger, hasty: true}, then) })
	})
}

// putOff has an update wait for the last handover, unless it is hasty. Outside calls are
// promised no order if their move is cut short, so a pipeline that makes them always waits.
func (r *run) putOff(u update, again func()) bool {
	switch underWay, moving := r.handover(); {
	case underWay && (!u.hasty || slices.Contains(r.kinds, outsideCall.name)):
		now := r.world.Now()
		r.world.At(now+max((now-r.rolledAt)/4, time.Second), again)
		return true
	case underWay:
		if r.watch.counts["deploy: during a handover"]++; moving {
			r.watch.counts[duringAMove]++
		}
	}
	return false
}

// rollBack tries until it succeeds, since an outage can keep a queue from emptying.
func (r *run) rollBack(u update, then func()) {
	if r.putOff(u, func() { r.rollBack(u, then) }) {
		return
	}
	r.watch.counts["deploy: rollback"]++
	r.roll(u, func(succeeded bool) {
		if succeeded {
			then()
		} else {
			r.rollBack(u, then)
		}
	})
}

func (r *run) roll(u update, then func(succeeded bool)) {
	w, file := r.world, r.file(u.version)
	if r.watch.trace != nil {
		fmt.Fprintf(r.watch.trace, "%-16s deploying %+v\n", w.Now(), u)
	}
	r.current, r.rolledAt, r.watch.deployed = u.version, w.Now(), true
	if r.deploying = true; r.resizer.last.Resizing {
		r.watch.counts[deployCutsResize]++
	}
	r.branch.deploying(u.branch)
	rollout := world.Rollout{Pipeline: r.load(file), Linger: u.linger, Abandoned: u.abandoned, Then: func(err error) {
		if r.deploying = false; err != nil && !strings.Contains(err.Error(), "would delete the queue") {
			r.watch.notef("progress: an update failed: %v", err)
			return
		}
		succeeded := err == nil && !u.abandoned
		if succeeded {
			r.branch.deployed(w.Now())
		}
		then(succeeded)
	}}
	if u.stagger > 0 {
		rollout.Stagger = func() time.Duration { return r.within(0, u.stagger) }
	}
	if isDirect(rollout.Pipeline) != isDirect(w.Pipeline) {
		r.watch.counts["deploy: to or from a direct stage"]++
	}
	w.Roll(rollout)
}

// handover reads from the roster whether one is under way, and whether it is moving things.
func (r *run) handover() (underWay, moving bool) {
	const relocating = 3
	var roster struct {
		Handover *struct {
			Pass int `cbor:"1,keyasint"`
		} `cbor:"7,keyasint"`
	}
	stored, err := r.world.Config().Store().Head(context.Background(), "#roster")
	must(err)
	must(codec.Unseal(stored.Data, &roster))
	return roster.Handover != nil, roster.Handover != nil && roster.Handover.Pass == relocating
}
