package conformance

import (
	"flag"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// dummyAccount keeps every AWS client of these tests away from a real account.
var dummyAccount = map[string]string{
	"AWS_EC2_METADATA_DISABLED": "true", "AWS_REGION": "us-east-1", "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test",
}

func TestMain(m *testing.M) {
	for name, value := range dummyAccount {
		_ = os.Setenv(name, value)
	}
	m.Run()
}

// A suite is what must hold of every S, by the name of the case.
type suite[S any] map[string]func(*testing.T, S)

// A subject is one implementation of S.
type subject[S any] struct {
	name string
	// start lasts for the whole suite, and returns what gives each case an empty S.
	start func(*testing.T) func(*testing.T) S
	// differs says, by case, how the subject is known to be unlike AWS.
	differs map[string]string
}

func (cases suite[S]) run(t *testing.T, subjects []subject[S]) {
	t.Parallel()
	for _, s := range subjects {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			for name := range s.differs {
				if cases[name] == nil {
					t.Errorf("the suite has no case %q", name)
				}
			}
			open := s.start(t)
			for name, check := range cases {
				t.Run(name, func(t *testing.T) {
					if reason, differs := s.differs[name]; differs && !*all {
						t.Skip(s.name, reason)
					}
					t.Parallel()
					check(t, open(t))
				})
			}
		})
	}
}

var all = flag.Bool("all", false, "also run the cases in which a stand-in is known to differ from AWS")

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("-want +got:\n%.2000s", diff)
	}
}
