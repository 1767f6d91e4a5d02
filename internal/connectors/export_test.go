package connectors

import (
	"io"
	"testing"
)

// Capture sends what connectors tell the user to w, for the rest of a test that is not parallel.
func Capture(t *testing.T, w io.Writer) {
	before := stderr
	stderr = w
	t.Cleanup(func() { stderr = before })
}
