package cost_test

import (
	"testing"
	"time"

	"github.com/polyp-run/polyp/internal/aws/cost/workload"
	"github.com/polyp-run/polyp/internal/engine/lane"
)

// This is a hundredth of the million keys of make bench-cost, with steps and nodes to scale.
func TestKeysMoveInStepsAndAreWrittenAboutOnce(t *testing.T) {
	t.Parallel()
	const scale = 100
	m := workload.Move{Keys: 1_000_000 / scale, Lanes: []int{1, 4, 1}, Rate: 5, Tuning: lane.DefaultTuning}
	m.Tuning.StepBytes /= scale
	m.Tuning.Shape.NodeWeight /= scale
	m.Tuning.Shape.Budget /= scale
	m.Tuning.MoveBytes, m.Tuning.MoveEvery = m.Tuning.MoveBytes/scale, 10*time.Second
	runs, err := m.Measure(t.Context())
	must(t, err)
	for i, run := range runs {
		const headWrites = 40 // of one handover, which are not to scale
		if run.Pauses < 3 || run.Wait > 15*time.Second || (int(run.WriteUnits)-headWrites*run.Pauses)<<10 > 3*run.TableBytes || run.LargestCommit > run.TableBytes/3 {
			t.Errorf("from %d lanes to %d: %+v", m.Lanes[i], m.Lanes[i+1], run)
		}
	}
}
