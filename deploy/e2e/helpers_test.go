//go:build deploy && linux

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// patience is how long a test waits for any one thing.
const patience = 4 * time.Minute

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for end := time.Now().Add(patience); !happened(); time.Sleep(250 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("waited %s in vain until %s", patience, what)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("-want +got:\n%.4000s", diff)
	}
}

func contains(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Fatalf("want %q in:\n%s", want, text)
	}
}

// edit replaces a text that must be there.
func edit(t *testing.T, text, from, to string) string {
	t.Helper()
	contains(t, text, from)
	return strings.ReplaceAll(text, from, to)
}

func sorted(texts []string) []string { return slices.Sorted(slices.Values(texts)) }

func lines(text string) []string { return strings.Split(strings.TrimSpace(text), "\n") }

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o644))
}

// example returns the first block of code in a language on a page of the docs.
func example(t *testing.T, page, language string) string {
	t.Helper()
	_, rest, found := strings.Cut(readFile(t, filepath.Join(root, "docs", page)), "```"+language+"\n")
	equal(t, true, found)
	code, _, _ := strings.Cut(rest, "```")
	return code
}
