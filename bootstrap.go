//go:build bootstrap

package polyp

import (
	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/functions"
)

// Main serves a Lambda function with these actor types added to the built-in
// ones. It does not return. polyp build sets the tag that selects this Main, so
// that a function links none of the command line.
func Main(types ...core.ActorType) { functions.Start(types...) }
