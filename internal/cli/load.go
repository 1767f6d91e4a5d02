package cli

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/core/pipeline"
)

// loader reads a pipeline file in the same way for every command.
type loader struct {
	app *app
	// sets holds each --set NAME=VALUE.
	sets []string
}

// newLoader adds --set to a command.
func (a *app) newLoader(cmd *cobra.Command) *loader {
	l := &loader{app: a}
	cmd.Flags().StringArrayVar(&l.sets, "set", nil, "give a pipeline parameter, as `NAME=VALUE` (repeatable)")
	return l
}

// load reads and checks a pipeline. It prints the mistakes of an invalid one.
func (l *loader) load(path string, mode core.Mode) (*pipeline.Pipeline, error) {
	if _, err := l.values(); err != nil {
		return nil, err
	}
	if _, err := os.ReadFile(path); err != nil {
		return nil, usageError{err}
	}
	return nil, errors.New("pipelines cannot be loaded yet")
}

func (l *loader) values() (map[string]string, error) {
	values := map[string]string{}
	for _, set := range l.sets {
		name, value, ok := strings.Cut(set, "=")
		if !ok || name == "" {
			return nil, usagef("--set takes NAME=VALUE, not %q", set)
		}
		values[name] = value
	}
	return values, nil
}
