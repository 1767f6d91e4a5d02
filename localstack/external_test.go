//go:build localstack

package localstack

import (
	"cmp"
	"os"
)

// With this build tag, the tests use an emulator that is already running.
func init() {
	startEmulator = func() string {
		return cmp.Or(os.Getenv("AWS_ENDPOINT_URL"), "http://127.0.0.1:4566")
	}
}
