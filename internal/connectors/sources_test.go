package connectors_test

import (
	"bufio"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/functions"
	"github.com/polyp-run/polyp/infra"
	"github.com/polyp-run/polyp/internal/aws/remote"
	"github.com/polyp-run/polyp/internal/connectors"
	"github.com/polyp-run/polyp/localstack"
)

// post is a request to an httpbroadcast named "it" whose token is the secret.
type post struct {
	method, path, token, body string
	status                    int
	answer                    string
}

var (
	posts = []post{
		{"POST", "/it", secret, `{"n": 1}`, 202, `{"accepted":1}`},
		{"POST", "/", secret, "\ufeff{\"n\":2}\r\n\r\n{\"n\":2}\r\n", 202, `{"accepted":2}`},
		{"POST", "/it/", secret, `[{"n":3}]`, 202, `{"accepted":1}`},
		{"POST", "/it", secret, "{\"n\":0}\n{oops", 400, "line 2"},
		{"POST", "/it", secret, `{"n":0,"\u006e":1}`, 400, "twice"},
		{"POST", "/it", secret, "", 400, "empty"},
		{"POST", "/it", secret, strings.Repeat(" ", 16<<20+1), 413, "16 MiB"},
		{"POST", "/it", secret, strings.Repeat("{}\n", 100_001), 413, "100000 events"},
		{"POST", "/it", "wrong", `{}`, 401, "Bearer"},
		{"POST", "/other", secret, `{}`, 404, "post events to"},
		{"GET", "/it", secret, `{}`, 405, "POST"},
		{"POST", "/it", secret, `{"n":4}`, 202, `{"accepted":1}`},
	}
	posted = []string{`{"n":1}`, `{"n":2}`, `{"n":2}`, `{"n":3}`, `{"n":4}`}
)

const guarded = `type: httpbroadcast, params: {listen: "127.0.0.1:0", auth: token, token: "${SECRET}"}`

func (p post) check(t *testing.T, status int, answer string) {
	t.Helper()
	if status != p.status || !strings.Contains(answer, p.answer) {
		t.Errorf("%s %s %.20q: got %d %s, want %d %s", p.method, p.path, p.body, status, answer, p.status, p.answer)
	}
}

func (p post) send(t *testing.T, server, origin string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), p.method, server+p.path, strings.NewReader(p.body))
	must(t, err)
	request.Header.Set("Authorization", "Bearer "+p.token)
	if origin != "" {
		request.Header.Set("Origin", origin)
	}
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	p.check(t, response.StatusCode, string(answer))
}

func listen(t *testing.T, definition string, deliver func([]byte) error) string {
	return broadcast(t, definition, func(ctx context.Context, b *connectors.Broadcast) error { return b.Listen(ctx, deliver) })
}

// broadcast runs an httpbroadcast for the rest of the test, and returns its address.
func broadcast(t *testing.T, definition string, run func(context.Context, *connectors.Broadcast) error) string {
	p, err := alone(definition)
	must(t, err)
	said, notes := io.Pipe()
	connectors.Capture(t, notes)
	actor, ended := p.Actor("it").New().(*connectors.Broadcast), make(chan error)
	actor.Init(p.Actor("it").Setup)
	go func() { err := run(t.Context(), actor); notes.Close(); ended <- err }()
	t.Cleanup(func() { must(t, <-ended) })
	line, err := bufio.NewReader(said).ReadString('\n')
	must(t, err)
	return strings.TrimSuffix(line[strings.Index(line, "http://"):], "/it\n")
}

func TestBroadcastTakesRequestsLocally(t *testing.T) {
	var got journal
	server := listen(t, guarded, func(body []byte) error { got.add(string(body)); return nil })
	for _, p := range posts {
		p.send(t, server, "")
	}
	equal(t, posted, got.all())

	server = listen(t, `type: httpbroadcast, params: {listen: "127.0.0.1:0"}`, func([]byte) error { return errors.New("the disk is full") })
	post{"POST", "/", "", `{}`, 503, "send them again"}.send(t, server, "")
	post{"POST", "/", "", `{}`, 403, "web page"}.send(t, server, "https://example.com")

	p, err := alone("type: httpbroadcast")
	must(t, err)
	equal(t, "127.0.0.1:8000", p.Actor("it").New().(*connectors.Broadcast).Address)
}

// deployed is a stack on the emulator whose source function the test invokes itself.
type deployed struct {
	*localstack.Stack
	t       *testing.T
	handler string
}

func deploy(t *testing.T, handler, actors, links string) deployed {
	p, err := load(actors+output, links)
	must(t, err)
	clients, err := remote.Connect(t.Context(), endpoint)
	must(t, err)
	s, err := localstack.Provision(t.Context(), clients, p, localstack.UniqueName())
	must(t, err)
	t.Cleanup(func() { must(t, s.Remove(t.Context())) })
	must(t, functions.Launch(t.Context(), s.Config, true))
	return deployed{s, t, handler}
}

// outage is SQS when it takes nothing.
type outage struct{ infra.SQS }

func (outage) SendMessageBatch(context.Context, *sqs.SendMessageBatchInput, ...func(*sqs.Options)) (*sqs.SendMessageBatchOutput, error) {
	return nil, errors.New("SQS is down")
}

func (d deployed) invoke(payload []byte, down bool) ([]byte, error) {
	config := d.Config
	if down {
		config.Clients.SQS = outage{}
	}
	return functions.New(config, d.handler).Invoke(d.t.Context(), payload)
}

// finish runs the other functions, and returns every result and dead letter's origin.
func (d deployed) finish() (results, origins []string) {
	ctx, stop := context.WithCancel(patient(d.t))
	hosted := make(chan error)
	go func() { hosted <- d.Host(ctx, localstack.HostOptions{}) }()
	defer func() { stop(); <-hosted }()
	must(d.t, d.Drain(ctx, true))
	totals, err := d.Totals(ctx)
	must(d.t, err)
	_ = d.Receive(ctx, d.Pipeline.Actor("out"), func(events []core.Event) error {
		for _, event := range events {
			results = append(results, string(event))
		}
		if len(results) >= totals.Sent["out"] {
			return io.EOF
		}
		return nil
	})
	runtime := d.Runtime()
	lanes, err := runtime.Lanes(ctx)
	must(d.t, err)
	for _, id := range lanes {
		letters, err := runtime.DeadLetters(ctx, id)
		must(d.t, err)
		for _, letter := range letters {
			origins = append(origins, letter.Origin.String())
		}
	}
	return results, origins
}

func TestBroadcastTakesRequestsAtItsFunctionURL(t *testing.T) {
	t.Parallel()
	d := deploy(t, "httpbroadcast", "{name: it, "+guarded+"}", "{from: it, to: out}")
	for i, p := range append(posts, post{"POST", "/it", secret, `{"lost":1}`, 503, "send them again"}) {
		request := events.LambdaFunctionURLRequest{RawPath: p.path, Headers: map[string]string{"authorization": "bearer " + p.token}, Body: p.body}
		if request.IsBase64Encoded = i < 2; request.IsBase64Encoded {
			request.Body = base64.StdEncoding.EncodeToString([]byte(p.body))
		}
		request.RequestContext.RequestID, request.RequestContext.HTTP.Method = fmt.Sprint("request-", i), p.method
		payload, err := d.invoke(marshal(t, request), p.status == 503)
		must(t, err)
		var response events.LambdaFunctionURLResponse
		must(t, json.Unmarshal(payload, &response))
		p.check(t, response.StatusCode, response.Body)
	}
	results, _ := d.finish()
	equal(t, posted, results)
}

// batch is Lambda's event for records of one partition, from an offset on.
func batch(topic, brokers string, partition, offset int, values ...string) []byte {
	var records []string
	for i, value := range values {
		records = append(records, fmt.Sprintf(`{"topic":%q,"partition":%d,"offset":%d,"timestamp":1790000000000,"timestampType":"CREATE_TIME","value":%q,"headers":[{"h":[-1]}]}`,
			topic, partition, offset+i, base64.StdEncoding.EncodeToString([]byte(value))))
	}
	return fmt.Appendf(nil, `{"eventSource":"SelfManagedKafka","bootstrapServers":%q,"records":{"%s-%d":[%s]}}`, brokers, topic, partition, strings.Join(records, ","))
}

func TestKafkaBatchesCountOnceAndKeepTheirOrder(t *testing.T) {
	t.Parallel()
	d := deploy(t, "kafka-consumer", `
		{name: a, type: kafka-consumer, params: {topic: t, notJSON: skip, kafka: {bootstrap.servers: "a:1, a:2", group.id: a}}},
		{name: b, type: kafka-consumer, params: {topic: t, kafka: {bootstrap.servers: "b:1", group.id: b}}},
		{name: all, type: window, params: {method: count, number: 100, partial: true}}`,
		"{from: a, to: all}, {from: b, to: all}, {from: all, to: out}")
	if _, err := d.invoke(batch("t", "a:1", 0, 0, `{"n":0}`), true); err == nil {
		t.Error("a batch was acknowledged while SQS was down")
	}
	if _, err := d.invoke(batch("unknown", "a:1", 0, 0, `{}`), false); err == nil {
		t.Error("a batch of an unknown topic was acknowledged")
	}
	for _, payload := range [][]byte{
		batch("t", "a:2,a:1", 0, 0, `{"n":0}`, `{"n":1}`),
		batch("t", "a:2,a:1", 0, 1, `{"n":1}`, `skipped`, ``, `{"n":1}`), // offset 1 comes again, and offset 4 only looks like it
		batch("t", "a:2,a:1", 1, 0, `{"partition":1}`, `[{"a":1},7,{"a":1}]`),
		batch("t", "a:2,a:1", 1, 1, `[{"a":1},7,{"a":1}]`),
		batch("t", "b:1", 0, 0, `{"cluster":"b"}`, `kept`),
		batch("t", "b:1", 0, 1, `kept`),
	} {
		_, err := d.invoke(payload, false)
		must(t, err)
	}
	results, origins := d.finish()
	equal(t, []string{`{"data":[{"n":0},{"n":1},{"n":1},{"partition":1},{"a":1},{"a":1},{"cluster":"b"}]}`}, results)
	equal(t, []string{"t-0@1"}, origins)
}

func TestSourcesCanBeFedLikeInputsAndGrouped(t *testing.T) {
	everywhere(t, func(t *testing.T, run runner) {
		for _, source := range []string{"type: httpbroadcast", `type: kafka-consumer, params: {topic: t, kafka: {bootstrap.servers: "k:1", group.id: g}}`} {
			p, err := alone(source + ", group: {by: k}")
			must(t, err)
			o := run(t, p, `{"k":1}`, `{}`)
			equal(t, []string{`{"k":1}`}, o.results)
			o.setAside(t, map[int]string{2: "key field"})
		}
	})
}
