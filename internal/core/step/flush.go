package step

import (
	"cmp"
	"maps"
	"slices"

	"github.com/polyp-run/polyp/core"
)

// Flush applies the end of input to a lane, a little at a time, so that its
// driver can commit in between.
type Flush struct {
	// From is the name of the first slot that is not finished. It is all that a
	// lane with a backing needs to carry on.
	From string
	// todo is the next few slots. With no backing it is all of them, oldest first.
	todo   []string
	listed bool
}

// FlushNext does one piece of a flush, and reports false once there is none
// left. With a backing, Save the lane before the first call.
func (l *Lane) FlushNext(f *Flush) bool {
	if len(f.todo) == 0 {
		l.listForFlush(f)
	}
	if len(f.todo) == 0 || l.err != nil {
		return false
	}
	name := f.todo[0]
	if s := l.slotNamed(name); s != nil {
		finished := l.flushSlot(s)
		l.settle(s)
		if !finished {
			return true
		}
	}
	f.From, f.todo = name+"\x00", f.todo[1:]
	return true
}

func (l *Lane) listForFlush(f *Flush) {
	if l.backing != nil {
		f.todo = l.loadNames(f.From)
	} else if !f.listed {
		f.todo, f.listed = l.namesByAge(), true
	}
}

func (l *Lane) namesByAge() []string {
	return slices.SortedFunc(maps.Keys(l.slots), func(a, b string) int {
		return cmp.Compare(l.slots[a].born, l.slots[b].born)
	})
}

// flushSlot runs one of a slot's timers early or, when none is left, its End hook.
// The lane's time does not move, since the pipeline may carry on afterwards.
func (l *Lane) flushSlot(s *slot) (finished bool) {
	if l.nextExpiry(s) != Never {
		l.expireOldest(s, l.now)
		return false
	}
	if l.actor.Type.WakeAtEnd && s.wake != Never {
		l.runWake(s)
		return false
	}
	if ender, ok := l.worker.instance.(core.Ender); ok {
		l.runUnprompted(s, "end of input", l.now, ender.End)
	}
	return true
}
