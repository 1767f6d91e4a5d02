package lane

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/polyp-run/polyp/internal/engine/codec"
	"github.com/polyp-run/polyp/internal/engine/step"
)

// wake waits on the timer queue until it is due, and then goes to its lane.
type wake struct {
	_    struct{} `cbor:",toarray"`
	Lane string
	ID   string
	Due  int64
}

const (
	// maxDelay is SQS's limit. A later wake-up waits several times.
	maxDelay = 900 * time.Second
	// A wake-up that is this overdue is taken for lost, and another is sent.
	overdue = 10 * time.Minute
	// A lane whose last commit is this old is idle.
	idleAfter = 10 * time.Minute
)

func onTimerQueue(p packet, delay time.Duration) addressed {
	return addressed{Address{Kind: TimerQueue}, Outgoing{Body: packetText(codec.Seal(p)), Delay: delay}}
}

func (r *Runtime) delayed(p packet, until int64) addressed {
	wait := min(max(until-r.now(), 0), maxDelay.Milliseconds())
	return onTimerQueue(p, time.Duration((wait+999)/1000)*time.Second)
}

// wakeAfter makes a wake-up that no head counts on, and that moves no clock. Such a one follows
// work that was cut short, so its lane also looks for what that may have left.
func (r *Runtime) wakeAfter(id ID, delay time.Duration) addressed {
	return onTimerQueue(packet{Wake: &wake{Lane: id.String(), ID: fmt.Sprintf("wake.%016x", unique(r.Random))}}, delay)
}

// DeliverTimers handles a batch from the timer queue. It passes what is due to its
// lane's queue. It also serves the lanes that have no queue, keeps time, reviews
// the number of lanes, and carries on a handover.
func (r *Runtime) DeliverTimers(ctx context.Context, records []Record) (failures []Failure) {
	type hop struct {
		addressed
		record Record
	}
	var hops []hop
	var here, timekeeping []Record
	var wakes []*wake
	var handovers []func()
	limit := r.timeLimit(ctx)
	// Whichever queue a stale roster picks for a lane, the lane's session goes by the newest.
	ro, _ := r.recentRoster(ctx, time.Minute, (*roster).running)
	r = r.under(ro)
	for _, record := range records {
		p, id, err := parseTimerMessage(record)
		switch {
		case err != nil:
		case p.Request != nil:
			err = r.serveRequest(ctx, p.Request)
		case p.Wake != nil && p.Wake.Lane == rosterName:
			handovers = append(handovers, func() {
				if err := r.carryOn(ctx, p.Epoch, limit); err != nil {
					failures = append(failures, Failure{record.ID, fmt.Errorf("handing over to the new deployment: %w", err)})
				}
			})
		case p.Wake != nil && p.Wake.Due > r.now():
			hops = append(hops, hop{r.delayed(*p, p.Wake.Due), record})
		case p.Wake != nil && p.Wake.Lane == timekeeperName:
			timekeeping, wakes = append(timekeeping, record), append(wakes, p.Wake)
		case p.Wake != nil && p.Wake.Lane == sizingName:
			if err = r.size(ctx, p); err != nil {
				err = fmt.Errorf("choosing the number of lanes: %w", err)
			}
		case r.stageOf(id) == nil:
			record.Group = id.String()
			here = append(here, record)
		default:
			message := Outgoing{ID: "timer." + record.ID, Group: id.String(), Body: record.Body}
			if p.Wake != nil {
				message.ID = p.Wake.ID
			}
			if err = r.checkInForce(ctx); err == nil {
				hops = append(hops, hop{addressed{r.queueOf(id), message}, record})
			}
		}
		if err != nil {
			failures = append(failures, Failure{record.ID, err})
		}
	}
	for _, group := range groupBy(hops, func(h hop) Address { return h.to }) {
		messages, sent := make([]addressed, len(group)), make([]Record, len(group))
		for i, h := range group {
			messages[i], sent[i] = h.addressed, h.record
		}
		if err := r.sendAll(ctx, messages...); err != nil {
			failures = appendFailures(failures, sent, err)
		}
	}
	failures = append(failures, r.Deliver(ctx, here, nil)...)
	if len(timekeeping) > 0 {
		if err := r.keepTime(ctx, wakes); err != nil {
			failures = appendFailures(failures, timekeeping, fmt.Errorf("moving event time: %w", err))
		}
	}
	for _, carryOn := range handovers {
		carryOn()
	}
	return failures
}

func parseTimerMessage(record Record) (p *packet, id ID, err error) {
	switch p, err = parsePacket(record.Body, ID{}); {
	case err != nil, p.Request != nil:
	case p.Wake != nil && (p.Wake.Lane == rosterName || p.Wake.Lane == timekeeperName || p.Wake.Lane == sizingName):
	case p.Wake != nil:
		id, err = parseID(p.Wake.Lane)
	case p.To != "":
		id, err = parseID(p.To)
	default:
		err = errors.New("it is not a wake-up")
	}
	if err != nil {
		err = fmt.Errorf("timer message %s: %w", record.ID, err)
	}
	return p, id, err
}

// wakeUp returns the greatest of the clock and the due times of the wake-ups, so that
// no skew loses a timer. It reports whether the lane had been idle.
func (s *session) wakeUp(packets []*packet) (now int64, idle bool) {
	now = s.now()
	for _, p := range packets {
		if p.Wake != nil {
			if now = max(now, p.Wake.Due); p.Wake.Due == 0 {
				s.needSweep()
			}
			if s.head.Armed != 0 && p.Wake.Due == s.head.Armed {
				s.head.Armed, s.changed = 0, true
			}
		}
	}
	return now, now-s.head.Clock.Now >= idleAfter.Milliseconds()
}

// arm makes sure that the lane is woken by a time. While one wake-up is on its
// way, a later one waits for it, so a busy lane does not send one for each commit.
func (s *session) arm(due int64) {
	armed, now := s.head.Armed, s.stage.Now()
	if due == step.Never || armed != 0 && armed <= max(due, now) && armed > now-overdue.Milliseconds() {
		return
	}
	s.head.Armed = max(due, now, 1)
	s.sendWake(s.head.Armed)
}

// wakeSoon asks for another invocation, to go on with work that needs no input.
func (s *session) wakeSoon() {
	s.arm(s.stage.Now())
	s.changed = true
}

func (s *session) sendWake(due int64) {
	s.unsent.wakes = append(s.unsent.wakes, envelope{Kind: TimerQueue, Due: due})
}
