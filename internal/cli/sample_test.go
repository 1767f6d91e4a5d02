package cli

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var freeze = flag.Bool("freeze", false, "write the samples in testdata/v1/written, unless they exist")

// Users keep folders and files like these, so a sample may be added but never changed.
const (
	samplePipeline = "testdata/v1/pipeline.yaml"
	sampleFolder   = "testdata/v1/written"
	// sampleDevices is enough that the state does not fit in its head.
	sampleDevices = 400
)

func sampleReading(device, n int) string {
	return fmt.Sprintf(`{"device":%d,"note":"%x"}`, device, sha256.Sum256(fmt.Append(nil, device, n)))
}

// runSample gives every device its nth reading.
func runSample(t *testing.T, n, wantStatus int, args ...string) (stdout string) {
	var readings strings.Builder
	for device := range sampleDevices {
		fmt.Fprintln(&readings, sampleReading(device, n))
	}
	args = append([]string{"run", samplePipeline, "--input", "readings=" + tempFile(t, "readings.jsonl", readings.String())}, args...)
	status, stdout, stderr := inProcess(t.Context(), args...)
	if status != wantStatus {
		t.Fatalf("exit status %d: %s", status, stderr)
	}
	return stdout
}

func writeSamples(t *testing.T, dir string) {
	runSample(t, 1, 3, "--input", "orders=testdata/v1/orders.jsonl", "--input", "payments="+os.DevNull,
		"--state", filepath.Join(dir, "state"), "--dead", filepath.Join(dir, "dead.jsonl"))
}

func TestFreezeSamples(t *testing.T) {
	if !*freeze {
		t.Skip("needs -freeze")
	}
	if err := os.Mkdir(sampleFolder, 0o755); err != nil {
		t.Fatal(err)
	}
	writeSamples(t, sampleFolder)
}

func TestARunCarriesOnFromTheSampleStateFolder(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(sampleFolder+"/state")); err != nil {
		t.Fatal(err)
	}
	want := map[string]int{`{"id":1,"note":"<é>"}`: 1, `{"no id":true}`: 1, `{"order":{"id":1,"note":"<é>"},"payment":{"id":1},"key":"1"}`: 1}
	for device := range sampleDevices {
		want[fmt.Sprintf(`{"data":[%s,%s],"key":"%d"}`, sampleReading(device, 1), sampleReading(device, 2), device)] = 1
	}
	got := map[string]int{}
	payments := tempFile(t, "payments.jsonl", `{"id":1}`)
	for line := range strings.Lines(runSample(t, 2, 0, "--input", "orders="+os.DevNull, "--input", "payments="+payments, "--state", dir, "--flush")) {
		got[strings.TrimSpace(line)]++
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%.2000s", diff)
	}
}

func TestSetAsideEventsAreWrittenAsInTheSample(t *testing.T) {
	// The time differs, and a cause may be reworded.
	free := regexp.MustCompile(`("at":)\d{13}|("cause":")(?:[^"\\]|\\.)+`)
	read := func(dir string) string {
		data, err := os.ReadFile(filepath.Join(dir, "dead.jsonl"))
		if err != nil {
			t.Fatal(err)
		}
		return free.ReplaceAllString(string(data), "$1$2")
	}
	dir := t.TempDir()
	writeSamples(t, dir)
	if diff := cmp.Diff(read(sampleFolder), read(dir)); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
