package cli

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/polyp-run/polyp/internal/aws/operate"
	"github.com/polyp-run/polyp/internal/catalog"
	"github.com/polyp-run/polyp/internal/engine/lane"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/localstack/emulator"
)

// upProcess is polyp up, in a process of its own.
type upProcess struct {
	Endpoint, Stack string

	t     testing.TB
	path  string
	notes chan string
}

func startUp(t testing.TB, source string, flags ...string) *upProcess {
	u := &upProcess{t: t, path: tempFile(t, "pipeline.yaml", source), notes: make(chan string, 1000)}
	cmd := exec.Command("polyp", append([]string{"up", u.path, "--json"}, flags...)...)
	cmd.Env = []string{"AWS_EC2_METADATA_DISABLED=true"}
	stdout, err := cmd.StdoutPipe()
	u.must(err)
	stderr, err := cmd.StderrPipe()
	u.must(err)
	u.must(cmd.Start())
	t.Cleanup(func() {
		u.must(cmd.Process.Signal(os.Interrupt))
		u.must(cmd.Wait())
	})
	go func() {
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			u.notes <- lines.Text()
		}
	}()
	u.must(json.NewDecoder(stdout).Decode(u))
	return u
}

func (u *upProcess) must(err error) {
	u.t.Helper()
	if err != nil {
		u.t.Fatal(err)
	}
}

// save changes the pipeline file, and waits until it is deployed.
func (u *upProcess) save(source string) {
	u.must(os.WriteFile(u.path, []byte(source), 0o600))
	for end := time.After(patience); ; {
		select {
		case note := <-u.notes:
			if strings.Contains(note, "canceled") {
				u.t.Errorf("work that the deployment cut short was reported as a failure: %s", note)
			}
			if strings.HasPrefix(note, "polyp: deployed ") {
				return
			}
		case <-end:
			u.t.Fatal("the file was not deployed")
		}
	}
}

func (u *upProcess) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.t.Context(), "polyp", append(args, "--endpoint", u.Endpoint, "--stack", u.Stack)...)
	cmd.Env = []string{"AWS_EC2_METADATA_DISABLED=true"}
	return cmd
}

// polyp runs a command on the stack, and returns what it prints.
func (u *upProcess) polyp(stdin string, args ...string) string {
	u.t.Helper()
	var stderr strings.Builder
	cmd := u.command(args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		u.t.Errorf("polyp %s: %v: %s", args[0], err, &stderr)
	}
	return string(stdout)
}

func (u *upProcess) open() (*operate.Stack, error) {
	account, err := operate.Emulator(u.t.Context(), u.Endpoint, "")
	if err != nil {
		return nil, err
	}
	return operate.Open(u.t.Context(), account, u.Stack, pipeline.Options{Builtins: catalog.Builtins()})
}

// sendApart sends each event as a message of its own, as a producer would.
func (u *upProcess) sendApart(events string) {
	s, err := u.open()
	var messages []lane.Arrival
	for event := range strings.Lines(events) {
		messages = append(messages, lane.Arrival{ID: rand.Text(), Sent: time.Now().UnixMilli(), Body: []byte(strings.TrimSpace(event))})
	}
	if err == nil {
		err = lane.Enqueue(u.t.Context(), s.Sender(), s.Blobs(), "in", messages)
	}
	if err != nil {
		u.t.Error(err)
	}
}

// readings numbers its events from first, and spreads them over 50 devices.
func readings(first, count int) string {
	var text strings.Builder
	for n := first; n < first+count; n++ {
		fmt.Fprintf(&text, `{"device":"d%d","n":%d}`+"\n", n%50, n)
	}
	return text.String()
}

func counting(settings, actors, links string) string {
	return settings + `
actors:
  - {name: in, type: input, params: {clock: arrival, batchSize: 200}}
  - {name: keep, type: filter, params: {where: n > 0}}
  - {name: count, type: window, params: {method: time, number: 24h, aggregate: {events: count(), total: sum(n)}}, group: {by: device}}
  - {name: out, type: output}
  ` + actors + `
links:
  - {from: in, to: keep}
  - {from: keep, to: count}
  - {from: count, to: out}
  ` + links
}

// stallingEmulator returns an emulator's URL. Stall waits for the nth call that deletes
// from the input's queue, and lets it hang. A deployment then meets a batch that has
// been passed on, and that will come again.
func stallingEmulator(t *testing.T) (endpoint string, stall func(n int64)) {
	target, err := url.Parse(emulator.Start())
	if err != nil {
		t.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorLog = log.New(io.Discard, "", 0) // each deployment hangs up on its calls
	var left atomic.Int64
	stalled := make(chan struct{}, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		deletes := r.Header.Get("X-Amz-Target") == "AmazonSQS.DeleteMessageBatch"
		if deletes && strings.HasSuffix(gjson.GetBytes(body, "QueueUrl").Str, "_in_in") && left.Add(-1) == 0 {
			stalled <- struct{}{}
			<-r.Context().Done()
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, func(n int64) {
		left.Store(n)
		select {
		case <-stalled:
		case <-time.After(patience):
			t.Fatal("the input took too few events")
		}
	}
}

// expectCounted drains a stack of counting, which has been sent so many readings.
func (u *upProcess) expectCounted(events int64) {
	u.polyp("", "drain")
	var counted, total int64
	for result := range strings.Lines(u.polyp("", "tail", "out", "--consume", "--yes")) {
		counted, total = counted+gjson.Get(result, "events").Int(), total+gjson.Get(result, "total").Int()
	}
	if want := events * (events + 1) / 2; counted != events || total != want {
		u.t.Errorf("counted %d events that add up to %d, want %d and %d\n%s", counted, total, events, want, u.polyp("", "status"))
	}
}

func TestSavingUnderTrafficCountsEachEventOnce(t *testing.T) {
	const events, saves = 4000, 6
	plain := counting("", "", "")
	for name, versions := range map[string][]string{
		"branch": {plain, counting("", "- {name: none, type: filter, params: {where: n < 0}}", "- {from: in, to: none}\n  - {from: none, to: out}")},
		"fuse":   {plain, counting("fuse: true", "", ""), counting("fuse: all", "", "")},
		"lanes":  {plain, counting("lanes: 7", "", ""), counting("lanes: 1", "", "")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			endpoint, stall := stallingEmulator(t)
			u := startUp(t, versions[0], "--endpoint", endpoint, "--stack", "s"+strings.ToLower(rand.Text()))
			for save := range saves {
				first, next := save*events/saves, (save+1)*events/saves
				var sending sync.WaitGroup
				sending.Go(func() { u.sendApart(readings(first+1, next-first)) })
				stall(40)
				u.save(versions[(save+1)%len(versions)])
				sending.Wait()
			}
			u.expectCounted(events)
		})
	}
}

// The split is ordered, since a load that calls for one would depend on the machine's speed.
func TestUpGoesOnThroughASplit(t *testing.T) {
	t.Parallel()
	u := startUp(t, counting("fuse: all\nlanes: auto", "", ""))
	u.polyp(readings(1, 100), "send", "in")
	s, err := u.open()
	u.must(err)
	u.must(s.Runtime().Resize(t.Context(), 4))
	u.polyp(readings(101, 100), "send", "in")
	for end := time.Now().Add(patience); !strings.Contains(u.polyp("", "status"), "auto chose 4 lanes"); time.Sleep(time.Second) {
		if time.Now().After(end) {
			t.Fatal("the split never ended")
		}
	}
	u.polyp(readings(201, 100), "send", "in")
	u.expectCounted(300)
}
