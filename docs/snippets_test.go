package docs

import (
	"fmt"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/catalog"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
)

// A YAML block is checked as a pipeline if it has actors, or is a list of them.
func TestEveryPipelineAndActorOnAPageIsValid(t *testing.T) {
	for _, page := range pages(t) {
		for _, block := range codeBlock.FindAllStringSubmatch(read(t, page), -1) {
			language, code := block[2], block[3]
			if language != "yaml" || strings.Contains(code, "…") {
				continue
			}
			if err := validate(code); err != nil {
				t.Errorf("%s:\n%s%v", page, code, err)
			}
		}
	}
}

func validate(code string) error {
	if strings.HasPrefix(code, "- ") {
		whole, err := around(code)
		if err != nil {
			return err
		}
		code = whole
	}
	var keys map[string]yaml.Node
	if err := yaml.Unmarshal([]byte(code), &keys); err != nil || keys["actors"].Kind == 0 {
		return err
	}
	unread := func(core.TableFile) (*pipeline.Table, error) { return nil, nil } //nolint:nilnil // as a TableSource may
	_, err := pipeline.Load([]byte(code), pipeline.Options{Builtins: catalog.Builtins(), AllowUnfilled: true, Tables: unread})
	return err
}

// around makes a pipeline of a list of actors, by linking an input to every port that needs one.
func around(list string) (string, error) {
	var actors []struct {
		Name, Type string
		Params     struct{ Ports []string }
	}
	if err := yaml.Unmarshal([]byte(list), &actors); err != nil {
		return "", err
	}
	var links []string
	for _, actor := range actors {
		ports := actor.Params.Ports
		switch {
		case actor.Type == "input", actor.Type == "generator", actor.Type == "httpbroadcast", actor.Type == "kafka-consumer":
		case actor.Type == "sum":
			ports = []string{"a", "b"}
		case ports == nil:
			ports = []string{"in"}
		}
		for _, port := range ports {
			links = append(links, fmt.Sprintf("{from: feed, to: %s.%s}", actor.Name, port))
		}
	}
	return fmt.Sprintf("actors:\n%s- {name: feed, type: input}\nlinks: [%s]", list, strings.Join(links, ", ")), nil
}
