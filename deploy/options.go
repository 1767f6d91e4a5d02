package deploy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Options are the choices of a deployment that the pipeline file leaves open.
// The zero value of each means its default.
type Options struct {
	// Architecture is arm64, the default, or x86_64.
	Architecture string
	// Memory is each function's, in MB. The default, 1024, fits a 50 MB window.
	Memory int
	// Timeout is each function's. The default is a minute.
	Timeout time.Duration
	// LogDays is how long logs are kept. The default is 30.
	LogDays int
	// Reserve gives the reserved concurrency of functions, by handler.
	Reserve map[string]int
	// DeleteState deletes the table and the bucket with the stack.
	DeleteState bool
}

// logRetentions are the only periods that CloudWatch Logs takes.
var logRetentions = []int{1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653}

// complete fills in the defaults, and refuses what AWS would.
func (o Options) complete() (Options, error) {
	o.Architecture = cmp.Or(o.Architecture, "arm64")
	o.Memory = cmp.Or(o.Memory, 1024)
	o.Timeout = cmp.Or(o.Timeout, defaultTimeout)
	o.LogDays = cmp.Or(o.LogDays, 30)

	var errs []error
	if o.Architecture != "arm64" && o.Architecture != "x86_64" {
		errs = append(errs, fmt.Errorf("the architecture must be arm64 or x86_64, not %q", o.Architecture))
	}
	if o.Memory < 128 || o.Memory > 10240 {
		errs = append(errs, fmt.Errorf("the memory must be from 128 to 10240 MB, not %d", o.Memory))
	}
	if o.Timeout < 10*time.Second || o.Timeout > 15*time.Minute || o.Timeout%time.Second != 0 {
		errs = append(errs, fmt.Errorf("the timeout must be whole seconds from 10s to 15m, not %s", o.Timeout))
	}
	if !slices.Contains(logRetentions, o.LogDays) {
		errs = append(errs, fmt.Errorf("logs cannot be kept for %d days: CloudWatch allows %v", o.LogDays, logRetentions))
	}
	return o, errors.Join(errs...)
}
