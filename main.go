//go:build !bootstrap

package polyp

import (
	"embed"
	"os"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/cli"
)

//go:embed examples/*/*.yaml examples/*/*.jsonl
var examples embed.FS

// Main runs the polyp command line with these actor types added to the built-in
// ones. It does not return.
func Main(types ...core.ActorType) {
	os.Exit(cli.Main(types, examples))
}
