package localstack

import (
	"testing"

	"github.com/polyp-run/polyp/functions"
	"github.com/polyp-run/polyp/internal/stack"
)

func TestUpdateThatWouldStrandStateIsRefused(t *testing.T) {
	t.Parallel()
	s := provision(t, windowOf("method: count, number: 2", ""))
	must(t, functions.Launch(t.Context(), s.Config, true))

	update := s.Config
	compatible := windowOf("method: count, number: 2, partial: true", "")
	update.Pipeline = load(t, compatible)
	must(t, functions.Launch(t.Context(), update, false))

	update.Pipeline = load(t, windowOf("method: count, number: 2", ", group: {by: device}"))
	oneLineWith(t, functions.Launch(t.Context(), update, false), "actor w has the state of a window")
	manifest, err := stack.FetchManifest(t.Context(), s.Store())
	must(t, err)
	equal(t, compatible, string(manifest.Source))
}
