//go:build install

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/polyp-run/polyp/localstack/emulator"
)

// TestInstall runs testdata/*.txtar, which need git, make and tar. They compile
// Polyp for three targets, which takes minutes with a cold cache.
func TestInstall(t *testing.T) {
	repo, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	// Scripts get a home of their own, but should share this one's Go settings.
	names := []string{"GOCACHE", "GOMODCACHE", "GOPATH", "GOPROXY", "GOSUMDB", "GONOSUMDB", "GOFLAGS", "GOTOOLCHAIN"}
	values, err := exec.Command("go", append([]string{"env"}, names...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	endpoint := emulator.Start()

	testscript.Run(t, testscript.Params{Dir: "testdata", Setup: func(env *testscript.Env) error {
		env.Vars = append(os.Environ(), env.Vars...)
		for i, value := range strings.Split(string(values), "\n")[:len(names)] {
			env.Setenv(names[i], value)
		}
		env.Setenv("REPO", repo)
		env.Setenv("ENDPOINT", endpoint)
		env.Setenv("AWS_ACCESS_KEY_ID", "test")
		env.Setenv("AWS_SECRET_ACCESS_KEY", "test")
		env.Setenv("AWS_REGION", "us-east-1")
		env.Setenv("AWS_EC2_METADATA_DISABLED", "true")
		return nil
	}})
}
