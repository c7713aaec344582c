// Package e2e runs the built binary on real servers, as a user would.
package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/internal/wait/waittest"
)

// TestMain builds cachequake, and the external service in testdata/shop, and puts them first on PATH.
func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "e2e-bin-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	if output, err := exec.Command("go", "build", "-o", dir, "../cmd/cachequake", "./testdata/shop").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, output))
	}
	os.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	os.Setenv("CACHEQUAKE_STACK", cmp.Or(os.Getenv("CACHEQUAKE_TEST_STACK"), "local"))
	os.Unsetenv("GITHUB_STEP_SUMMARY")
	m.Run()
}

// workspace is a user's working directory, with a separate TMPDIR.
type workspace struct {
	*testing.T
	dir, tempDir string
}

// newWorkspace saves the scenario as s.yaml.
func newWorkspace(t *testing.T, scenario string) *workspace {
	w := &workspace{T: t, dir: t.TempDir(), tempDir: t.TempDir()}
	w.writeFile("s.yaml", scenario)
	return w
}

func (w *workspace) path(name string) string { return filepath.Join(w.dir, name) }

func (w *workspace) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *workspace) writeFile(name, text string) {
	w.Helper()
	w.must(os.MkdirAll(filepath.Dir(w.path(name)), 0o755))
	w.must(os.WriteFile(w.path(name), []byte(text), 0o644))
}

func (w *workspace) readFile(name string) string {
	w.Helper()
	text, err := os.ReadFile(w.path(name))
	w.must(err)
	return string(text)
}

// syncBuffer can be read while a command writes to it.
type syncBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *syncBuffer) Write(text []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(text)
}

func (o *syncBuffer) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

type command struct {
	*workspace
	cmd            *exec.Cmd
	stdout, stderr syncBuffer
}

// startCommand runs a shell line whose last command is exec'd, so that signals reach it.
func (w *workspace) startCommand(line string) *command {
	c := &command{workspace: w, cmd: exec.Command("sh", "-c", strings.Replace(line, "cachequake ", "exec cachequake ", 1))}
	c.cmd.Dir, c.cmd.Env = w.dir, append(os.Environ(), "TMPDIR="+w.tempDir)
	c.cmd.Stdout, c.cmd.Stderr = &c.stdout, &c.stderr
	w.must(c.cmd.Start())
	w.Cleanup(func() { _ = c.cmd.Process.Kill() })
	return c
}

// waitForExit fails the test unless the exit status is one of those given.
func (c *command) waitForExit(allowed ...int) *command {
	c.Helper()
	_ = c.cmd.Wait()
	if !slices.Contains(allowed, c.cmd.ProcessState.ExitCode()) {
		c.Fatalf("%s: %v, want exit status %v\n%s%s", c.cmd.Args[2], c.cmd.ProcessState, allowed, &c.stdout, &c.stderr)
	}
	return c
}

// runAllowingInconclusive runs a command whose counts are then asserted. It accepts exit status 3,
// because a busy machine can make a trial inconclusive without changing those counts.
func (w *workspace) runAllowingInconclusive(line string) {
	w.Helper()
	w.startCommand(line).waitForExit(0, 3)
}

func (w *workspace) assertMatches(text, pattern string) {
	w.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		w.Errorf("%q does not match:\n%s", pattern, text)
	}
}

func (w *workspace) assertContains(text string, substrings ...string) {
	w.Helper()
	for _, want := range substrings {
		if !strings.Contains(text, want) {
			w.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

type process struct {
	pid, parent    int
	state, command string
}

func (w *workspace) listProcesses() []process {
	table, err := exec.Command("ps", "-A", "-o", "pid=,ppid=,stat=,args=").Output()
	w.must(err)
	var all []process
	for line := range strings.Lines(string(table)) {
		fields := strings.Fields(line)
		pid, _ := strconv.Atoi(fields[0])
		parent, _ := strconv.Atoi(fields[1])
		if fields[2][0] != 'Z' {
			all = append(all, process{pid, parent, fields[2], strings.Join(fields[3:], " ")})
		}
	}
	return all
}

func (c *command) listChildren() []process {
	var children []process
	for _, p := range c.listProcesses() {
		if p.parent == c.cmd.Process.Pid {
			children = append(children, p)
		}
	}
	return children
}

// waitForChild returns the first child that matches.
func (c *command) waitForChild(matches func(process) bool) (found process) {
	c.Helper()
	waittest.Until(c, "a child process", func() bool {
		for _, found = range c.listChildren() {
			if matches(found) {
				return true
			}
		}
		return false
	})
	return found
}

func isInstance(p process) bool { return strings.HasSuffix(p.command, "cachequake serve") }

func isRedis(p process) bool {
	return strings.Contains(p.command, "redis-server") || strings.Contains(p.command, "valkey-server")
}

func (c *command) sendSignal(signal syscall.Signal) { c.must(c.cmd.Process.Signal(signal)) }

func (w *workspace) waitUntilExited(started []process) {
	w.Helper()
	waittest.Until(w, "the harness's processes to exit", func() bool {
		for _, running := range w.listProcesses() {
			for _, p := range started {
				if running.pid == p.pid {
					return false
				}
			}
		}
		return true
	})
}

func (w *workspace) assertNoTemporaryFiles() {
	w.Helper()
	if entries, err := os.ReadDir(w.tempDir); err != nil || len(entries) > 0 {
		w.Errorf("TMPDIR has %v, %v; want it empty", entries, err)
	}
}

// summary is the part of summary.json that these tests read.
type summary struct {
	Format     int
	Verdict    string
	Decision   struct{ Result, Ship string }
	Stack      struct{ Kind, Redis, MySQL string }
	Strategies []struct {
		Name, Verdict string
		Recovered     *bool
		Metrics       metrics
	}
}

type metrics map[string]float64

func (w *workspace) readSummary(dir string) (s summary) {
	w.Helper()
	w.must(json.Unmarshal([]byte(w.readFile(filepath.Join(dir, "summary.json"))), &s))
	return s
}

func (w *workspace) assertMetricInRange(m metrics, name string, minValue, maxValue float64) {
	w.Helper()
	if value, measured := m[name]; !measured || value < minValue || value > maxValue {
		w.Errorf("%s is %v (measured: %v), want from %v to %v", name, value, measured, minValue, maxValue)
	}
}

func (w *workspace) openRun(dir string) *record.Run {
	w.Helper()
	run, corruptFiles, err := record.Open(w.path(dir))
	if err != nil || len(corruptFiles) > 0 {
		w.Fatal(err, corruptFiles)
	}
	return run
}

func (w *workspace) assertInconclusive(trial *record.Trial, reason record.Reason) {
	w.Helper()
	if !slices.Contains(trial.Reasons, reason) {
		w.Errorf("%s: got reasons %v, want %s: %q", trial.Strategy, trial.Reasons, reason, trial.InconclusiveMessages)
	}
}

// buildProgram compiles the main package in sourceDir into the workspace, under that directory's name.
func (w *workspace) buildProgram(sourceDir string) {
	w.Helper()
	if output, err := exec.Command("go", "build", "-C", sourceDir, "-o", w.path(filepath.Base(sourceDir))).CombinedOutput(); err != nil {
		w.Fatalf("%v\n%s", err, output)
	}
}
