package lane

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/step"
)

// ID names a lane.
type ID struct {
	Stage  string
	Number int
}

// String returns the lane's message group, and its name in the store.
func (id ID) String() string { return id.Stage + "/" + strconv.Itoa(id.Number) }

// parseID reads a message group.
func parseID(group string) (ID, error) {
	name, digits, _ := strings.Cut(group, "/")
	number, err := strconv.Atoi(digits)
	if id := (ID{name, number}); err == nil && number >= 0 && id.String() == group && number < pipeline.MaxLanes {
		return id, nil
	}
	return ID{}, stuck(fmt.Errorf("message group %q is not a lane", group))
}

// IDs lists a stage's lanes.
func IDs(s *pipeline.Stage) []ID { return idsOf(s.Name, s.Lanes) }

func idsOf(name string, lanes int) []ID {
	ids := make([]ID, lanes)
	for i := range ids {
		ids[i] = ID{name, i}
	}
	return ids
}

// Of returns the lane of a stage that holds a key. The hash is part of the stored format.
func Of(s *pipeline.Stage, key string) ID {
	if s.Spans != nil {
		return ID{s.Name, laneAmong(s.Spans.LanesAt(step.OrderOf(key)), key)}
	}
	return ID{s.Name, laneAmong(s.Lanes, key)}
}

func laneAmong(lanes int, key string) int {
	if lanes == 1 {
		return 0
	}
	return int(xxhash.Sum64String(step.LaneKey(key)) % uint64(lanes))
}

// stageOf returns a lane's stage, or nil for a lane that an earlier deployment has left.
func (r *Runtime) stageOf(id ID) *pipeline.Stage {
	if s := r.Pipeline.Stage(id.Stage); s != nil && id.Number < s.Lanes {
		return s
	}
	return nil
}

// queueOf returns a lane's queue. The timer function serves the lanes that have none.
func (r *Runtime) queueOf(id ID) Address {
	if s := r.stageOf(id); s != nil {
		return Address{LaneQueue, s.Handler}
	}
	return Address{Kind: TimerQueue}
}

// place returns the lane for a message that has its actor's key. One key always has
// one lane, which keeps its order. A message with no key goes by spare, which is its
// sender's lane or a hash of its id. Wanted is false if the lane would only drop it.
func (r *Runtime) place(to *pipeline.Actor, m *step.Message, spare uint64) (id ID, wanted bool) {
	s := r.Pipeline.StageFor(to, m.Link)
	if s.Previews(to) && !s.Direct {
		switch seen := r.previewOf(to, m, nil); {
		case len(seen.forwarded) > 0:
			to, m = r.Pipeline.Actor(seen.forwarded[0].Actor), seen.forwarded[0].Message
		case len(seen.letters) == 0:
			return ID{}, false
		}
	}
	if m.Key != "" || to.Grouped {
		return Of(s, m.Key), true
	}
	return ID{s.Name, int(spare % uint64(s.Lanes))}, true
}

// homeOf returns the one lane that may take an event from a source in this epoch.
func (r *Runtime) homeOf(p parcel) (id ID, wanted bool) {
	entry := r.Pipeline.Actor(p.Actor)
	switch {
	case entry == nil || !entry.IsEntry():
		return ID{r.Pipeline.Stages[0].Name, 0}, true
	case p.Message == nil:
		return ID{entry.Stage.Name, int(p.Mark.Hash % uint64(entry.Stage.Lanes))}, true
	}
	m := *p.Message
	if key, err := step.KeyOf(entry, 0, m.Event, m.Key); err == nil {
		m.Key = key
	}
	return r.place(entry, &m, p.Mark.Hash)
}
