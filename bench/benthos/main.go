// Command benthos is the peer that the benchmarks measure Polyp against. It is a
// module of its own, which keeps Benthos out of Polyp's go.mod.
package main

import (
	"context"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
)

func main() { service.RunCLI(context.Background()) }
