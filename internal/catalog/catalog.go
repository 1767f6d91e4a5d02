// Package catalog lists the actor types that come with Polyp.
package catalog

import (
	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/core/actors"
	"github.com/polyp-run/polyp/internal/connectors"
)

// Builtins returns every built-in type but input and output, which belong to
// the pipeline package.
func Builtins() []core.ActorType {
	return append(actors.All(), connectors.All()...)
}
