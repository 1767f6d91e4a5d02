// Cost prints the figures for AWS in docs/performance.md.
//
//	cost [FLAGS] targets|streams|variants|scale|rates|nexmark|moves|surge|steady ...
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/polyp-run/polyp/internal/aws/cost"
	"github.com/polyp-run/polyp/internal/aws/cost/workload"
)

var prices = cost.ListPrices()

func main() {
	events := flag.Int("events", 200_000, "the events for each query of nexmark, and in the longest run of scale")
	keys := flag.Int("keys", 1_000_000, "the keys of moves")
	flag.Parse()
	parts := map[string]func(){
		"targets": targets, "streams": streams, "variants": variants, "rates": rates,
		"scale": func() { scale(*events) }, "nexmark": func() { nexmarkQueries(*events) },
		"moves": func() { moves(*keys) }, "surge": surge, "steady": steady,
	}
	for _, name := range flag.Args() {
		if parts[name] == nil {
			log.Fatalf("there is no part %q; there are %v", name, slices.Sorted(maps.Keys(parts)))
		}
		parts[name]()
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func check(w workload.Workload, run *cost.Run) {
	if err := w.Check(run.Results["out"]); err != nil {
		log.Fatalf("%s: %v", w.Name, err)
	}
}

const header = "\n| Workload | $ a million | Lambda | Logs | Idle polls a month | Standard, FIFO, read and write units a million | Longest wait |\n|---|--:|--:|--:|--:|---|--:|"

func row(w workload.Workload) *cost.Run {
	run := must(w.Measure(context.Background()))
	used, standing := run.PerMillion(), cost.Standing(must(w.Pipeline()))
	fmt.Printf("| %s | %.3f | %.3f | %.3f | %.2f | %.0f | %s |\n", w.Name, workload.Dollars(run), prices.Of(used, cost.Lambda),
		prices.Of(used, cost.CloudWatch), prices.Of(standing, cost.SQS), used[:cost.DynamoDBStorage], run.Latency.Longest.Round(time.Millisecond))
	return run
}

func targets() {
	fmt.Println(header)
	for _, w := range []workload.Workload{workload.C1, workload.C2, workload.C3, workload.C4, workload.K3} {
		run := row(w)
		if check(w, run); workload.Dollars(run) > w.Target {
			log.Fatalf("%s misses its target of %.2f", w.Name, w.Target)
		}
	}
}

const streamExample = "examples/stream/pipeline.yaml"

func streams() {
	fmt.Println("\n| Workload | $ a month | Longest wait | Standard, FIFO, read and write units a million | S3 PUTs a million | Dollars a month by stage |\n|---|--:|--:|---|--:|---|")
	for _, s := range []workload.Stream{workload.K1, workload.K2} {
		run := must(s.Measure(context.Background(), must(os.ReadFile(streamExample))))
		used, stages := run.PerMillion(), ""
		for _, name := range slices.Sorted(maps.Keys(run.Bill)) {
			stages += fmt.Sprintf(" %s %.2f", name, prices.Of(run.Bill[name])*cost.Month.Seconds()/s.Span.Seconds())
		}
		fmt.Printf("| %s | %.2f | %s | %.0f | %.0f |%s |\n", s.Name, run.Monthly, run.Wait.Round(100*time.Millisecond), used[:cost.DynamoDBStorage], used[cost.S3Put], stages)
		if run.Monthly > s.Target {
			log.Fatalf("%s misses its target of %.0f", s.Name, s.Target)
		}
	}
}

func variants() {
	fmt.Println(header)
	for _, fuse := range []bool{false, true} {
		w := workload.Stages(fuse)
		w.Name, w.Events, w.Keys, w.Rate = w.Name+", 1/s", 2_000, 10, 1
		row(w)
	}
	for _, fuse := range []bool{false, true} {
		row(workload.Stages(fuse))
	}
	byDevice := workload.C4
	byDevice.Name, byDevice.ByDevice = "C4, a message group for each device", true
	for _, w := range []workload.Workload{
		workload.Windows("C1, batchWindow: 20s", "batchWindow: 20s", "", 100),
		workload.Windows("C1, batches of 100", "batchSize: 100", "", 100),
		byDevice,
	} {
		check(w, row(w))
	}
}
