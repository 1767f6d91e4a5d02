// Package emulator embeds kumo, a stand-in for SQS, DynamoDB, SNS and S3. It is a
// package of its own so that only programs that start it have to link it.
package emulator

import (
	"sync"

	"github.com/sivchari/kumo"
)

// A process has one server. kumo's services are global, and a second server would
// rewire them under the first.
var server = sync.OnceValue(kumo.NewServer)

// Start returns the emulator's URL, on a free port of 127.0.0.1. It serves from the
// first call until the process ends, and holds everything in memory.
func Start() string { return server().URL }
