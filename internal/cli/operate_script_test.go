package cli

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// patience bounds a wait for something that should come within a second.
const patience = time.Minute

// TestOperating runs testdata/operate/*.txtar, which have three more commands:
//
//	up ARGS...                   starts polyp up, and exports what it prints
//	announces PATTERN            waits for such a line from polyp up
//	eventually PATTERN COMMAND   repeats a command until its output matches
//
// In place of AWS there is a server that refuses every call, with the access key as its error code.
func TestOperating(t *testing.T) {
	refusing := httptest.NewServer(http.HandlerFunc(refuse))
	t.Cleanup(refusing.Close)
	params := scriptsIn(t, "testdata/operate")
	params.Cmds["up"], params.Cmds["announces"], params.Cmds["eventually"] = up, announces, eventually
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		// Whatever misses its emulator reaches this server, and never AWS.
		env.Setenv("AWS_ENDPOINT_URL", refusing.URL)
		env.Values[notesKey{}] = make(chan string, 1000)
		return setup(env)
	}
	testscript.Run(t, params)
}

func refuse(w http.ResponseWriter, r *http.Request) {
	_, credential, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
	code, _, _ := strings.Cut(credential, "/")
	w.WriteHeader(http.StatusBadRequest)
	_, _ = io.WriteString(w, `{"__type":"`+code+`","message":"refused\n\u001b[2J"}`)
}

// notesKey finds the lines that polyp up has written to standard error.
type notesKey struct{}

func up(ts *testscript.TestScript, _ bool, args []string) {
	cmd := exec.Command("polyp", append([]string{"up"}, args...)...)
	cmd.Dir, cmd.Env = ts.MkAbs("."), []string{"AWS_EC2_METADATA_DISABLED=true", "TOKEN=" + ts.Getenv("TOKEN")}
	stdout, err := cmd.StdoutPipe()
	ts.Check(err)
	stderr, err := cmd.StderrPipe()
	ts.Check(err)
	ts.Check(cmd.Start())
	ts.Defer(func() {
		ts.Check(cmd.Process.Signal(os.Interrupt))
		ts.Check(cmd.Wait())
	})
	notes := ts.Value(notesKey{}).(chan string)
	go func() {
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			notes <- lines.Text()
		}
	}()
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		ts.Fatalf("polyp up ended: %s", <-notes)
	}
	for _, variable := range strings.Fields(strings.TrimPrefix(line, "export ")) {
		name, value, _ := strings.Cut(variable, "=")
		ts.Setenv(name, strings.Trim(value, "'"))
	}
}

func announces(ts *testscript.TestScript, _ bool, args []string) {
	for pattern, end := regexp.MustCompile(args[0]), time.After(patience); ; {
		select {
		case line := <-ts.Value(notesKey{}).(chan string):
			if ts.Logf("%s", line); pattern.MatchString(line) {
				return
			}
		case <-end:
			ts.Fatalf("polyp up never said %s", pattern)
		}
	}
}

func eventually(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	for end := time.Now().Add(patience); ts.Exec(args[1], args[2:]...) != nil || !pattern.MatchString(ts.ReadFile("stdout")); {
		if time.Now().After(end) {
			ts.Fatalf("no output matched %s", pattern)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func TestTheWalkThroughIsTheOneInTheDocs(t *testing.T) {
	page, script := readText(t, "../../docs/operate.md"), readText(t, "testdata/operate/walk_through.txtar")
	_, walk, _ := strings.Cut(page, "## Walk-through")
	walk, _, _ = strings.Cut(walk, "\n## ")
	commands := regexp.MustCompile(`(?m)^\$ .*?(polyp .*)$`).FindAllStringSubmatch(walk, -1)
	_, source, _ := strings.Cut(walk, "```yaml\n")
	source, _, _ = strings.Cut(source, "```")
	if len(commands) == 0 || source == "" || !strings.Contains(script, source) {
		t.Fatal("the page has no commands, or another pipeline than the script")
	}
	for _, command := range commands {
		var found bool
		if _, script, found = strings.Cut(script, strings.TrimPrefix(command[1], "polyp ")+"\n"); !found {
			t.Fatalf("the script does not go on with %s", command[1])
		}
	}
}

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
