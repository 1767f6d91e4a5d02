package stage

import "github.com/polyp-run/polyp/internal/engine/step"

// Part is one actor's keys within a stage's Storage.
type Part struct {
	storage Storage
	prefix  string
}

// PartOf returns an actor's keys. See [Config.Namesake].
func PartOf(storage Storage, namesake, actor string) Part {
	if actor == namesake {
		return Part{storage, ""}
	}
	return Part{storage, actorPrefix + actor + "\x00"}
}

func (s *Stage) partOf(actor string) Part { return PartOf(s.Storage, s.Namesake, actor) }

// Bounds returns the range of the Storage that has the part's records, events and entries.
func (p Part) Bounds() (from, to string) {
	from, to = step.Bounds()
	return p.prefix + from, p.prefix + to
}

// Get is that of step.Backing.
func (p Part) Get(key string) ([]byte, error) { return p.storage.Get(p.prefix + key) }

// Scan is that of step.Backing.
func (p Part) Scan(from, to string, yield func(string, []byte) bool) error {
	return p.storage.Scan(p.prefix+from, p.prefix+to, func(key string, value []byte) bool {
		return yield(key[len(p.prefix):], value)
	})
}

// Put is that of step.Changes.
func (p Part) Put(key string, value []byte) { p.storage.Put(p.prefix+key, value) }

// Delete is that of step.Changes.
func (p Part) Delete(from, to string) { p.storage.Delete(p.prefix+from, p.prefix+to) }
