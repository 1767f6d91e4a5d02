package cli

import (
	"encoding/json"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/polyp-run/polyp/internal/engine/step"
	"github.com/polyp-run/polyp/internal/events"
)

const deadUsage = "keep events that are set aside in `FILE`, with their causes"

// deadLine is one line of the file of --dead.
type deadLine struct {
	Version int    `json:"version"`
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	At      int64  `json:"at"`
	Actor   string `json:"actor,omitempty"`
	Port    string `json:"port,omitempty"`
	Key     string `json:"key,omitempty"`
	Cause   string `json:"cause"`
	// Body holds the bytes if they are text, and otherwise BodyBase64 does.
	Body       string `json:"body,omitempty"`
	BodyBase64 []byte `json:"bodyBase64,omitempty"`
}

// refuse sets aside input that is not an event.
func (s *session) refuse(item events.Item) {
	s.setAside(step.DeadLetter{
		Actor: s.sources[item.Source].entry.Name, Cause: item.Problem.Error(),
		Body: item.Body, Origin: s.origin(&item), At: time.Now().UnixMilli(),
	})
}

// setAside reports a dead letter on one line, and keeps it if the user asked.
func (s *session) setAside(letter step.DeadLetter) {
	s.asideCount++
	place := "polyp"
	if letter.Origin.Line > 0 {
		place = fmt.Sprintf("%s:%d", letter.Origin.File, letter.Origin.Line)
	}
	fmt.Fprintf(s.notes, "%s: %s\n", place, events.DescribeSetAside(letter))
	if s.dead == nil {
		s.dropped.Store(!s.durable) // a state folder has kept it
		return
	}
	encoder := json.NewEncoder(s.dead)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(deadLineOf(letter)) // flush reports a failed write
}

func deadLineOf(letter step.DeadLetter) deadLine {
	line := deadLine{
		Version: 1, File: letter.Origin.File, Line: letter.Origin.Line, At: letter.At,
		Actor: letter.Actor, Port: letter.Port, Key: letter.Key, Cause: letter.Cause,
	}
	if utf8.Valid(letter.Body) {
		line.Body = string(letter.Body)
	} else {
		line.BodyBase64 = letter.Body
	}
	return line
}
