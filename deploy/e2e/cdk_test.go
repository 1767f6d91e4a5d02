//go:build deploy && linux

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v4"
)

// TestTheCDKRecipe synthesizes the recipe in docs/deploy.md. CDK reads a template
// into its own classes, so the test makes sure that it loses nothing on the way.
func TestTheCDKRecipe(t *testing.T) {
	t.Parallel()
	p := accountAt(t, freeEndpoint(t)).newProject("shop")
	p.build(edit(t, readFile(t, "testdata/shop.yaml"), "lanes: 2", "lanes: auto"))
	app := t.TempDir()
	must(t, os.Symlink(p.dir, filepath.Join(app, "stack")))
	must(t, os.Symlink(tool(t, "cdk/node_modules"), filepath.Join(app, "node_modules")))
	writeFile(t, filepath.Join(app, "app.js"), example(t, "deploy.md", "js"))
	p.env = append(p.env, "CDK_OUTDIR=out")
	p.try(app, "", tool(t, "bin/node"), "app.js").ok(t)

	built, synthesized := resourcesIn(t, filepath.Join(p.dir, "template.yaml")), resourcesIn(t, filepath.Join(app, "out/shop.template.json"))
	for id, resource := range synthesized {
		if code, isFunction := resource.Properties["CodeUri"].(object); isFunction {
			contains(t, readFile(t, filepath.Join(app, "out/shop.assets.json")), code["Key"].(string))
			synthesized[id].Properties["CodeUri"] = "artifact/"
		} else if resource.Type == "AWS::Serverless::Function" {
			t.Errorf("the code of %s is no asset", id)
		}
	}
	equal(t, built, synthesized)
	contains(t, gjson.Get(readFile(t, filepath.Join(app, "out/checkout.template.json")), "Resources").Raw, "PaymentsInputQueueArn")
}

type resource struct {
	Type           string `yaml:"Type"`
	Condition      string `yaml:"Condition"`
	DeletionPolicy string `yaml:"DeletionPolicy"`
	Properties     object `yaml:"Properties"`
}

func resourcesIn(t *testing.T, path string) map[string]resource {
	var template struct {
		Resources map[string]resource `yaml:"Resources"`
	}
	must(t, yaml.Unmarshal([]byte(readFile(t, path)), &template))
	return template.Resources
}
