package main

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// Timestamps start on a bound of every window that is measured, and are spacing milliseconds apart.
const (
	firstTime = 1_700_000_000_000
	spacing   = 10
)

// events returns a file of events whose devices take turns, and writes it if need be.
func (b *bench) events(count, keys int) (string, error) {
	path := filepath.Join(b.dir, fmt.Sprintf("events-%d-%d.jsonl", count, keys))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	file, err := os.Create(path)
	if err != nil {
		return "", err
	}
	out, random := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 2))
	for i := range count {
		temp := 1500 + random.IntN(1500)
		fmt.Fprintf(out, `{"device":"d%03d","ts":%d,"temp":%d.%02d,"status":"ok","seq":%d}`+"\n",
			i%keys, firstTime+int64(i)*spacing, temp/100, temp%100, i)
	}
	// Syncing keeps the kernel from writing the file out during a timed run.
	return path, cmp.Or(out.Flush(), file.Sync(), file.Close())
}

// digest stands for a file of results, whatever the order of an object's keys and
// the spelling of its numbers.
type digest struct {
	lines int
	// inOrder depends on the order of the lines, and anyOrder does not.
	inOrder  [sha256.Size]byte
	anyOrder uint64
}

func digestOf(path string) (d digest, err error) {
	file, err := os.Open(path)
	if err != nil {
		return d, err
	}
	defer file.Close()
	for results := json.NewDecoder(file); results.More(); d.lines++ {
		var result any
		if err := results.Decode(&result); err != nil {
			return d, fmt.Errorf("%s: %w", path, err)
		}
		canonical, _ := json.Marshal(result) // it was just decoded
		sum := sha256.Sum256(canonical)
		d.inOrder = sha256.Sum256(append(d.inOrder[:], sum[:]...))
		d.anyOrder += binary.BigEndian.Uint64(sum[:])
	}
	return d, nil
}

func countLines(path string) (lines int, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	for in := bufio.NewReader(file); ; {
		switch _, err := in.ReadSlice('\n'); {
		case err == nil:
			lines++
		case errors.Is(err, io.EOF):
			return lines, nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return 0, err
		}
	}
}
