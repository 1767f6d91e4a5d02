package deploy

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTheRepositorysTemplateIsCurrent(t *testing.T) {
	want := build(t, readFile(t, "../examples/demo/pipeline.yaml"), Options{}).Template
	if diff := cmp.Diff(readFile(t, "../template.yaml"), string(want)); diff != "" {
		t.Errorf("template.yaml is out of date; run make template (-is +should be):\n%s", diff)
	}
}
