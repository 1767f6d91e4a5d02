package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/polyp-run/polyp/internal/aws/operate"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
	"github.com/polyp-run/polyp/internal/engine/step"
)

// lanesShown is how many of a stage's lanes get a row, busiest first. The rest share one.
const lanesShown = 8

// laneTable shows the load of each stage's lanes, and what lanes: auto has chosen.
func laneTable(status operate.Status) (rows [][]string) {
	var troubles [][]string
	for lanes := status.Lanes; len(lanes) > 0; {
		end := slices.IndexFunc(lanes, func(l operate.LaneLoad) bool { return l.Stage != lanes[0].Stage })
		if end < 0 {
			end = len(lanes)
		}
		rows, lanes = append(rows, stageRows(lanes[:end])...), lanes[end:]
	}
	for _, l := range status.Lanes {
		if l.Lag > 0 && len(l.Hot) > 0 && l.Hot[0].Share > 0.5 {
			troubles = append(troubles, []string{fmt.Sprintf("hot: lane %s/%d is behind, and most of its events have one key, which more lanes cannot share", l.Stage, l.Lane)})
		}
	}
	if rows == nil {
		return nil
	}
	if s := status.Scaling; s != nil && s.Resizing {
		rows = append(rows, []string{fmt.Sprintf("lanes: auto is moving keys to %s, and events wait until that is done", plural(s.Lanes, "lane", "lanes"))})
	} else if s != nil {
		rows = append(rows, []string{fmt.Sprintf("lanes: auto chose %s %s, and may choose up to %d", plural(s.Lanes, "lane", "lanes"), ago(s.Since), pipeline.MaxAutoLanes)})
	}
	if status.Moving {
		rows = append(rows, []string{"moving: keys go to their new lanes in steps about a minute apart, and the old lanes are listed until the last"})
	}
	return slices.Concat([][]string{{"LANE", "EVENTS/S", "WRITES/S", "BUSY", "BEHIND", "HOTTEST KEYS"}}, rows, troubles)
}

// stageRows gives one row to the lanes that have no events, and to those past lanesShown. That has their averages.
func stageRows(lanes []operate.LaneLoad) (rows [][]string) {
	lanes = slices.SortedStableFunc(slices.Values(lanes), func(a, b operate.LaneLoad) int {
		return cmp.Or(cmp.Compare(b.Lag, a.Lag), cmp.Compare(b.Events, a.Events))
	})
	stage := lanes[0].Stage
	for len(lanes) == 1 || len(lanes) > 0 && len(rows) < lanesShown && lanes[0].Events+lanes[0].Lag > 0 {
		rows, lanes = append(rows, laneRow(stage+"/"+strconv.Itoa(lanes[0].Lane), lanes[0])), lanes[1:]
	}
	if len(lanes) == 0 {
		return rows
	}
	mean, n := operate.LaneLoad{}, float64(len(lanes))
	for _, l := range lanes {
		mean.Events, mean.Writes, mean.Busy, mean.Lag = mean.Events+l.Events/n, mean.Writes+l.Writes/n, mean.Busy+l.Busy/n, mean.Lag+l.Lag/n
	}
	name := fmt.Sprintf("%s, each of %d", stage, len(lanes))
	if len(rows) > 0 {
		name += " more"
	}
	return append(rows, laneRow(name, mean))
}

func laneRow(name string, l operate.LaneLoad) []string {
	var keys []string
	for _, hot := range l.Hot {
		keys = append(keys, fmt.Sprintf("%s %s", cmp.Or(hot.Key, "(no group)"), percent(hot.Share)))
	}
	behind := "-"
	if l.Lag > 0 {
		behind = step.Span(int64(l.Lag * 1000))
	}
	return []string{name, perSecond(l.Events), perSecond(l.Writes), percent(l.Busy), behind, cmp.Or(strings.Join(keys, ", "), "-")}
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

func perSecond(rate float64) string {
	if rate > 0 && rate < 9.95 {
		return fmt.Sprintf("%.2g", rate)
	}
	return fmt.Sprintf("%.0f", rate)
}
