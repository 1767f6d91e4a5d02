package polyp

import (
	"os"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/cli"
)

// Main runs the polyp command line with these actor types added to the built-in
// ones. It does not return.
func Main(types ...core.ActorType) {
	os.Exit(cli.Main(types))
}
