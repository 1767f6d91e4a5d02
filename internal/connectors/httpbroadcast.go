package connectors

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/engine/rawjson"
	"github.com/polyp-run/polyp/internal/events"
)

// maxPosted bounds the events of one request, each of which costs more than its bytes.
const maxPosted = 100_000

// BroadcastType is the HTTP entry point.
var BroadcastType = core.ActorType{
	Name:    "httpbroadcast",
	Summary: "Takes events that are posted over HTTP, and passes every event on.",
	Actor:   &Broadcast{},
	Source:  true,
}

// Broadcast is the actor of [BroadcastType].
type Broadcast struct {
	Address string `param:"listen" label:"Address" default:"127.0.0.1:8000" doc:"Where a local run listens, as HOST:PORT."`
	Auth    string `param:"auth" label:"Authorisation" default:"iam" options:"iam=AWS IAM|token=A bearer token|none=None" doc:"Who may post. A local run cannot check IAM, so with iam it listens only on loopback."`
	Token   string `param:"token" label:"Token" default:"" semantic:"secret" doc:"What a request must send as Authorization: Bearer TOKEN."`
	Ordered bool   `param:"ordered" label:"Ordered" default:"true" doc:"On AWS, keep requests in order. False spreads them over the lanes."`

	core.SourceTime

	name string
}

// KeepsOrder reports whether requests stay in order on AWS.
func (b *Broadcast) KeepsOrder() bool { return b.Ordered }

// Validate refuses a server that would be open by accident.
func (b *Broadcast) Validate(setup core.Setup) error {
	var errs []error
	host, port, _ := net.SplitHostPort(b.Address)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		errs = append(errs, core.Invalid("listen", "block_msg_httpbroadcast_address", strconv.Quote(b.Address)))
	} else if b.Auth == "iam" && setup.Mode == core.ModeLocal && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		errs = append(errs, core.Invalid("listen", "block_msg_httpbroadcast_open", b.Address))
	}
	if (b.Auth == "token") != (strings.TrimSpace(b.Token) != "") {
		errs = append(errs, core.Invalid("auth", "block_msg_httpbroadcast_token"))
	}
	return errors.Join(errs...)
}

// Init learns the actor's name, which is its path.
func (b *Broadcast) Init(setup core.Setup) { b.name = setup.Name }

// Handle passes the event on.
func (*Broadcast) Handle(c core.Context, event core.Event) error {
	c.Emit(event)
	return nil
}

// Answer is the response to a request.
type Answer struct {
	Status int
	Body   core.Event
}

// Refusal is an answer that took no event.
func Refusal(status int, format string, args ...any) Answer {
	return Answer{status, core.Event(nil).With("error", core.Text(fmt.Sprintf(format, args...)))}
}

// Headers returns those that the answer needs.
func (a Answer) Headers() map[string]string {
	headers := map[string]string{"Content-Type": "application/json"}
	switch a.Status {
	case http.StatusMethodNotAllowed:
		headers["Allow"] = http.MethodPost
	case http.StatusUnauthorized:
		headers["WWW-Authenticate"] = "Bearer"
	}
	return headers
}

// Take answers a request, locally and on Lambda. Unless all of the body is
// good, it delivers none of it.
func (b *Broadcast) Take(ctx context.Context, method, authorization string, body io.Reader, deliver func([]Message) error) Answer {
	if b.Auth == "token" && !b.knows(authorization) {
		return Refusal(http.StatusUnauthorized, "send the token as Authorization: Bearer TOKEN")
	}
	if method != http.MethodPost {
		return Refusal(http.StatusMethodNotAllowed, "send events with POST")
	}
	messages, err := readEvents(ctx, body)
	if _, large := errors.AsType[*http.MaxBytesError](err); large || len(messages) > maxPosted {
		return Refusal(http.StatusRequestEntityTooLarge, "a request may have %d MiB and %d events", rawjson.EventLimits.Bytes>>20, maxPosted)
	} else if err != nil {
		return Refusal(http.StatusBadRequest, "%v; no event was taken", err)
	}
	if deliver(messages) != nil {
		return Refusal(http.StatusServiceUnavailable, "the pipeline could not take all of the events; send them again")
	}
	return Answer{http.StatusAccepted, core.Event(nil).With("accepted", core.Number(float64(len(messages))))}
}

// Once gives a request's events ids that a retry of it shares, if it has an Idempotency-Key.
// The ids depend on the events too, so a key that is used again for others loses none.
func Once(key string, deliver func([]Message) error) func([]Message) error {
	if key == "" {
		return deliver
	}
	return func(messages []Message) error {
		digest := sha256.New()
		fmt.Fprintln(digest, key)
		for _, m := range messages {
			digest.Write(m.Body)
		}
		request := hex.EncodeToString(digest.Sum(nil)[:16])
		for i := range messages {
			messages[i].ID = request + "#" + strconv.Itoa(i)
		}
		return deliver(messages)
	}
}

func (b *Broadcast) knows(authorization string) bool {
	scheme, token, _ := strings.Cut(authorization, " ")
	return strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare([]byte(token), []byte(strings.TrimSpace(b.Token))) == 1
}

// readEvents takes a body in any form that a file of events may have.
func readEvents(ctx context.Context, body io.Reader) (messages []Message, err error) {
	whole, err := io.ReadAll(http.MaxBytesReader(nil, io.NopCloser(body), int64(rawjson.EventLimits.Bytes)))
	if err != nil {
		return nil, err
	}
	if len(whole) == 0 {
		return nil, errors.New("the body is empty")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for batch := range events.Stream(ctx, bytes.NewReader(whole)) {
		for _, item := range batch.Items {
			if item.Problem != nil {
				return nil, fmt.Errorf("line %d: %w", item.Line, item.Problem)
			}
			messages = append(messages, Message{Body: item.Body})
		}
		if batch.Err != nil || len(messages) > maxPosted {
			return messages, batch.Err
		}
	}
	return messages, ctx.Err()
}

// Listen makes the actor a core.Listener.
func (b *Broadcast) Listen(ctx context.Context, deliver func([]byte) error) error {
	return b.Serve(ctx, oneByOne(deliver))
}

// Serve answers requests until ctx ends.
func (b *Broadcast) Serve(ctx context.Context, intake Intake) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", b.Address)
	if err != nil {
		return fmt.Errorf("%w; choose another address with the parameter listen", err)
	}
	fmt.Fprintf(stderr, "polyp: actor %s takes events at http://%s/%[1]s\n", b.name, listener.Addr())
	server := &http.Server{
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			answer := b.answer(r, intake)
			for name, value := range answer.Headers() {
				w.Header().Set(name, value)
			}
			w.WriteHeader(answer.Status)
			fmt.Fprintf(w, "%s\n", answer.Body)
		}),
	}
	defer server.Close()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	// Senders whose events were taken must still hear so.
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	return server.Shutdown(grace)
}

func (b *Broadcast) answer(r *http.Request, intake Intake) Answer {
	if path := strings.Trim(r.URL.Path, "/"); path != "" && path != b.name {
		return Refusal(http.StatusNotFound, "post events to /%s", b.name)
	}
	// Loopback keeps other machines out, but not the pages in this one's browser.
	if b.Auth == "iam" && r.Header.Get("Origin") != "" {
		return Refusal(http.StatusForbidden, "a web page may post only with auth: token or auth: none")
	}
	return b.Take(r.Context(), r.Method, r.Header.Get("Authorization"), r.Body, Once(r.Header.Get("Idempotency-Key"), intake.Deliver))
}
