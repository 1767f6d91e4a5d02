// Package emulator embeds kumo, a stand-in for SQS, DynamoDB, SNS and S3. It is a
// package of its own so that only programs that start it have to link it.
package emulator

import "github.com/sivchari/kumo"

// Start serves on a free port of 127.0.0.1 until stop is called. All that it
// holds is in memory, and shared by every emulator of the process.
func Start() (url string, stop func()) {
	server := kumo.NewServer()
	return server.URL, server.Close
}
