package localstack

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

// faultyProxy spoils one call in ten on its way to the emulator.
type faultyProxy struct {
	mu     sync.Mutex
	random *rand.Rand
	faults map[string]int
}

func startFaultyProxy(t *testing.T) (url string, proxy *faultyProxy) {
	proxy = &faultyProxy{random: rand.New(rand.NewPCG(1, 2)), faults: map[string]int{}}
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	return server.URL, proxy
}

func (p *faultyProxy) pick() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.random.IntN(10) > 0 {
		return ""
	}
	fault := []string{"refuse", "half", "lose"}[p.random.IntN(3)]
	p.faults[fault]++
	return fault
}

type object = map[string]any

func (p *faultyProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	fault := p.pick()
	if fault == "refuse" {
		http.Error(w, `{"__type":"ServiceUnavailable"}`, http.StatusServiceUnavailable)
		return
	}
	var undone object
	if fault == "half" {
		_, action, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
		body, undone = halve(action, body)
	}
	request, _ := http.NewRequestWithContext(r.Context(), r.Method, endpoint+r.URL.RequestURI(), bytes.NewReader(body))
	request.Header = r.Header
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	defer response.Body.Close()
	reply, _ := io.ReadAll(response.Body)
	switch {
	case fault == "lose":
		panic(http.ErrAbortHandler)
	case fault == "half" && undone == nil: // a call that has no halves is applied, and said to have failed
		http.Error(w, `{"__type":"InternalFailure"}`, http.StatusInternalServerError)
		return
	case fault == "half":
		var done object
		_ = json.Unmarshal(reply, &done)
		maps.Copy(done, undone)
		reply, _ = json.Marshal(done)
	}
	w.Header().Set("Content-Type", response.Header.Get("Content-Type"))
	w.WriteHeader(response.StatusCode)
	_, _ = w.Write(reply)
}

// halve takes the first half out of a batch, and returns what the reply says of it.
func halve(action string, body []byte) (rest []byte, undone object) {
	var request object
	_ = json.Unmarshal(body, &request)
	split := func(holder object, field string) []any {
		list, _ := holder[field].([]any)
		holder[field] = list[len(list)/2:]
		return list[:len(list)/2]
	}
	tables, _ := request["RequestItems"].(object)
	switch action {
	case "SendMessageBatch", "DeleteMessageBatch":
		var failed []object
		for _, entry := range split(request, "Entries") {
			failed = append(failed, object{"Id": entry.(object)["Id"], "Code": "InternalError", "SenderFault": false})
		}
		undone = object{"Failed": failed}
	case "BatchWriteItem":
		for table := range tables {
			undone = object{"UnprocessedItems": object{table: split(tables, table)}}
		}
	case "BatchGetItem":
		for table, keys := range tables {
			undone = object{"UnprocessedKeys": object{table: object{"Keys": split(keys.(object), "Keys")}}}
		}
	default:
		return body, nil
	}
	rest, _ = json.Marshal(request)
	return rest, undone
}
