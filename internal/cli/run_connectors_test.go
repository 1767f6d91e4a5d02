package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// TestAKafkaRecordSurvivesARestart stops a run while a window holds a record.
func TestAKafkaRecordSurvivesARestart(t *testing.T) {
	const pair12, pair34 = `{"data":[{"n":1},{"n":2}]}` + "\n", `{"data":[{"n":3},{"n":4}]}` + "\n"
	for name, c := range map[string]struct {
		flags []string
		// want is what three runs print, as the topic grows to 3, 4 and 6 records.
		want []string
	}{
		"in memory": {nil, []string{pair12, pair12 + pair34, `{"data":[{"n":5},{"n":6}]}` + "\n"}},
		"on disk":   {[]string{"--state", t.TempDir()}, []string{pair12, pair34, `{"data":[{"n":5},{"n":6}]}` + "\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := kfake.MustCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "t"))
			defer cluster.Close()
			client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...))
			if err != nil {
				t.Fatal(err)
			}
			defer client.Close()
			n := 0
			for i, last := range []int{3, 4, 6} {
				for ; n < last; n++ {
					if err := client.ProduceSync(t.Context(), &kgo.Record{Topic: "t", Value: fmt.Appendf(nil, `{"n":%d}`, n+1)}).FirstErr(); err != nil {
						t.Fatal(err)
					}
				}
				if got := runUntilRecord(t, cluster.ListenAddrs()[0], last, c.flags); got != c.want[i] {
					t.Errorf("run %d printed %q, want %q", i+1, got, c.want[i])
				}
			}
		})
	}
}

// runUntilRecord presses Ctrl-C when the pipeline tells a server of that record.
func runUntilRecord(t *testing.T, broker string, last int, flags []string) string {
	ctx, interrupt := context.WithTimeout(t.Context(), time.Minute)
	defer interrupt()
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == fmt.Sprint("/", last) {
			interrupt()
		}
	}))
	defer server.Close()
	path := tempFile(t, "kafka.yaml", fmt.Sprintf(`
actors:
  - {name: topic, type: kafka-consumer, params: {topic: t, kafka: {bootstrap.servers: %q, group.id: g}}}
  - {name: pairs, type: window, params: {method: count, number: 2}}
  - {name: tell, type: httpclient, params: {method: GET, url: "%s/${n}"}}
  - {name: out, type: output}
links: [{from: topic, to: pairs}, {from: pairs, to: out}, {from: topic, to: tell}]`, broker, server.URL))
	status, stdout, stderr := inProcess(ctx, append([]string{"run", path}, flags...)...)
	if status != 0 {
		t.Errorf("status %d: %s", status, stderr)
	}
	return stdout
}

func TestAReplayCallsOutUnderNewIDs(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "key "+r.Header.Get("Idempotency-Key"))
	}))
	defer server.Close()
	path := oneActor(t, fmt.Sprintf("type: httpclient, params: {method: GET, url: %q}", server.URL))
	keys := map[string]bool{}
	for range 2 {
		status, stdout, stderr := inProcess(t.Context(), "replay", path, tempFile(t, "script", `{"at":5,"event":{}}`))
		_, key, _ := strings.Cut(stdout, `"body":"key `)
		if status != 0 || !strings.HasPrefix(stdout, `{"at":5,`) || key == "" || keys[key] {
			t.Errorf("status %d, %q, %q", status, stdout, stderr)
		}
		keys[key] = true
	}
}

func TestALogEmptiesNeitherTheInputNorAFileDuringATest(t *testing.T) {
	events := tempFile(t, "events", "{}")
	path := oneActor(t, fmt.Sprintf("type: log, params: {file: %q}", events))
	if status, _, stderr := inProcess(t.Context(), "run", path, events); status != 2 || !strings.Contains(stderr, "a file that this run reads") {
		t.Errorf("run: status %d, %q", status, stderr)
	}
	test := tempFile(t, "t.yaml", fmt.Sprintf("pipeline: %q\ntests: [{name: t, script: [{event: {id: 7}}], expect: []}]", path))
	if status, stdout, _ := inProcess(t.Context(), "test", test); status != 0 {
		t.Errorf("test: status %d, %q", status, stdout)
	}
	if text, _ := os.ReadFile(events); string(text) != "{}" {
		t.Errorf("the file now holds %q", text)
	}
}
