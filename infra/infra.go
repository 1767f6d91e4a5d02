// Package infra adapts DynamoDB, SQS, SNS and S3 to the ports of the commit
// protocol. It serves Polyp's own commands and handlers, and is not a stable API.
//
// Each adapter takes only the client methods that it calls, starts no goroutine
// and reads no clock, so that it runs unchanged over simulated services. A call
// that fails as a whole is the SDK's to retry. The adapters retry what the SDK
// takes for a success: a batch of which only a part was done.
package infra

import (
	"context"
	"time"
)

// Options are shared by the adapters. The zero value suits AWS.
type Options struct {
	// Sleep waits between attempts. The default is [Sleep].
	Sleep func(ctx context.Context, d time.Duration) error
}

const (
	// maxAttempts bounds the tries that make no progress. After them the
	// invocation fails, and the queue's redelivery takes over.
	maxAttempts  = 8
	firstBackoff = 20 * time.Millisecond
	maxBackoff   = time.Second
)

// backOff waits after a number of failed attempts. It has no jitter, because a
// lane has one writer and so no herd to spread.
func (o Options) backOff(ctx context.Context, failed int) error {
	sleep := o.Sleep
	if sleep == nil {
		sleep = Sleep
	}
	return sleep(ctx, min(firstBackoff<<(failed-1), maxBackoff))
}

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
