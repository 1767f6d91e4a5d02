package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// job is a command that reads a file of events and writes a file of results.
type job struct {
	args, env []string
	results   string
	// state is a folder to remove before each run, or "".
	state string
}

// figures are the medians of a job's times in seconds, and its greatest resident memory in MiB.
type figures struct{ wall, cpu, memory float64 }

func (b *bench) polypJob(pipeline, events string) job {
	return job{args: []string{b.polyp, "run", pipeline, events}, results: filepath.Join(b.dir, "polyp.jsonl")}
}

// measure runs the jobs in turn, so that a change in the machine's load falls on all of them.
func (b *bench) measure(jobs ...job) ([]figures, error) {
	walls, cpus, all := make([][]float64, len(jobs)), make([][]float64, len(jobs)), make([]figures, len(jobs))
	for range b.runs {
		for i, j := range jobs {
			one, err := j.run()
			if err != nil {
				return nil, err
			}
			walls[i], cpus[i] = append(walls[i], one.wall), append(cpus[i], one.cpu)
			all[i] = figures{median(walls[i]), median(cpus[i]), max(all[i].memory, one.memory)}
		}
	}
	return all, nil
}

// run times the whole process, start-up included. Linux counts this program's own
// peak memory as the least that a child can have, so nothing here holds a file in memory.
func (j job) run() (figures, error) {
	for _, old := range []string{j.results, j.state} {
		if err := os.RemoveAll(old); err != nil {
			return figures{}, err
		}
	}
	cmd := exec.Command(j.args[0], j.args[1:]...)
	cmd.Env = append(os.Environ(), j.env...)
	results, err := os.Create(j.results)
	if err != nil {
		return figures{}, err
	}
	defer results.Close()
	var said strings.Builder
	cmd.Stdout, cmd.Stderr = results, &said
	start := time.Now()
	err = cmd.Run()
	wall := time.Since(start)
	if err != nil {
		return figures{}, fmt.Errorf("%s: %w\n%s", cmd, err, &said)
	}
	state := cmd.ProcessState
	memory := float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" {
		memory /= 1024 // which counts bytes, not KiB
	}
	return figures{wall.Seconds(), (state.UserTime() + state.SystemTime()).Seconds(), memory}, nil
}
