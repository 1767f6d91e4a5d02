package cloud

import (
	"strings"
	"time"
	"unicode/utf8"

	"github.com/polyp-run/polyp/internal/sim/agenda"
)

const (
	maxBatchEntries = 10
	maxAttributes   = 10
	maxDelay        = 900 * time.Second
	maxIDLength     = 128
	dedupWindow     = 5 * time.Minute
)

// Message is a message for a queue or a topic.
type Message struct {
	Body string
	// Attributes all have the type String.
	Attributes map[string]string
	// Group and DedupID are needed where order is kept.
	Group, DedupID string
	Delay          time.Duration

	trace string
}

func (m Message) size() int {
	size := len(m.Body)
	for name, value := range m.Attributes {
		size += len(name) + len("String") + len(value)
	}
	return size
}

func (m Message) check(fifo bool, maxBytes int) error {
	const code = "InvalidParameterValue"
	switch {
	case m.Body == "" || m.size() > maxBytes:
		return Reject(code, "a message must have 1 to %d bytes, not %d", maxBytes, m.size())
	case !allowedText(m.Body):
		return Reject("InvalidMessageContents", "the body has a character that is not allowed")
	case len(m.Attributes) > maxAttributes:
		return Reject(code, "a message has %d attributes", len(m.Attributes))
	case m.Delay < 0 || m.Delay > maxDelay || fifo && m.Delay != 0:
		return Reject(code, "a delay of %s is not allowed here", m.Delay)
	case fifo && (!allowedID(m.Group) || !allowedID(m.DedupID)) || !fifo && m.DedupID != "":
		return Reject(code, "the group %q or the deduplication id %q is not allowed here", m.Group, m.DedupID)
	}
	for name, value := range m.Attributes {
		if value == "" || !allowedText(value) {
			return Reject(code, "the attribute %s is empty, or has a character that is not allowed", name)
		}
	}
	return nil
}

func allowedText(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool {
		return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xFFFE || r == 0xFFFF
	})
}

func allowedID(id string) bool {
	return id != "" && len(id) <= maxIDLength && !strings.ContainsFunc(id, func(r rune) bool { return r < 0x21 || r > 0x7E })
}

// checkBatch checks a batch as a whole, given its entries' ids.
func checkBatch(ids []string, bytes, maxBytes int) error {
	switch {
	case len(ids) == 0:
		return Reject("EmptyBatchRequest", "the batch has no entries")
	case len(ids) > maxBatchEntries:
		return Reject("TooManyEntriesInBatchRequest", "the batch has %d entries", len(ids))
	case bytes > maxBytes:
		return Reject("BatchRequestTooLong", "the batch has %d bytes, and %d are allowed", bytes, maxBytes)
	}
	for i, id := range ids {
		for _, earlier := range ids[:i] {
			if id == earlier {
				return Reject("BatchEntryIdsNotDistinct", "the id %q is used twice", id)
			}
		}
	}
	return nil
}

// recent is the five-minute memory of deduplication ids.
type recent struct {
	messageIDs map[string]string
	expiries   agenda.Agenda[string]
}

// admit returns the message id under which a deduplication id was first seen.
func (r *recent) admit(dedupID, messageID string, now time.Time) (first string) {
	for at, _ := r.expiries.First(); at <= now.UnixNano(); at, _ = r.expiries.First() {
		delete(r.messageIDs, r.expiries.Take())
	}
	if first, seen := r.messageIDs[dedupID]; seen {
		return first
	}
	if r.messageIDs == nil {
		r.messageIDs = map[string]string{}
	}
	r.messageIDs[dedupID] = messageID
	r.expiries.Add(now.Add(dedupWindow).UnixNano(), dedupID)
	return messageID
}
