package record

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cachequake/cachequake/scenarios"
)

func openOutput(t *testing.T, dir string) *Output {
	t.Helper()
	o, err := OpenOutput(dir)
	requireNoError(t, err)
	return o
}

// addRun saves a run of one trial, or of none if strategy is empty.
func addRun(t *testing.T, o *Output, subdirectory, strategy string) {
	t.Helper()
	w, err := o.Create(subdirectory, &Run{Format: Format, Scenario: scenarios.Scenario{Duration: scenarios.Duration(time.Second), Strategies: []string{strategy}}}, nil)
	requireNoError(t, err)
	if strategy != "" {
		requireNoError(t, w.Add(&Trial{Strategy: strategy}))
	}
}

func assertRun(t *testing.T, dir, strategy string) {
	t.Helper()
	if run, fileErrors, err := Open(dir); err != nil || len(fileErrors) > 0 || len(run.Trials) != 1 || run.Trials[0].Strategy != strategy {
		t.Errorf("%s: got %+v, %v, %v; want one trial of %s", dir, run, fileErrors, err, strategy)
	}
}

func assertEntries(t *testing.T, dir, want string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	requireNoError(t, err)
	var names []string
	for _, entry := range entries {
		if entry.Name() != ListFile {
			names = append(names, entry.Name())
		}
	}
	if got := strings.Join(names, " "); got != want {
		t.Errorf("%s holds %q, want %q", dir, got, want)
	}
}

func TestEarlierRunIsKeptUntilCommit(t *testing.T) {
	dir := t.TempDir()
	saveRun(t, dir, "complete")

	o := openOutput(t, dir)
	addRun(t, o, ".", "")
	o.Close()
	assertRun(t, dir, "complete")

	for _, strategy := range []string{"failed", "failed-again"} {
		o = openOutput(t, dir)
		addRun(t, o, ".", strategy)
		o.Close()
		assertRun(t, dir, strategy)
		assertRun(t, filepath.Join(dir, PreviousDir), "complete")
	}

	o = openOutput(t, dir)
	defer o.Close()
	addRun(t, o, ".", "new")
	requireNoError(t, o.Commit())
	assertRun(t, dir, "new")
	assertEntries(t, dir, "run.json scenario.yaml trials")
}

func TestEarlierSubdirectoriesAreReplacedAndOthersKept(t *testing.T) {
	dir := t.TempDir()
	saveRun(t, filepath.Join(dir, "independent"), "other")
	o := openOutput(t, dir)
	for _, subdirectory := range []string{"baseline", "hot-key", "1-before/baseline"} {
		addRun(t, o, subdirectory, "old")
	}
	requireNoError(t, Save(dir, File{"audit.json", nil}))
	o.Close()
	writeFile(t, dir, "baseline/trials/notes.txt", "user data")

	o = openOutput(t, dir)
	defer o.Close()
	requireNoError(t, o.ArchivePrevious())
	assertEntries(t, dir, "baseline "+PreviousDir+" independent")
	assertEntries(t, filepath.Join(dir, PreviousDir), "1-before audit.json baseline hot-key")
	assertRun(t, filepath.Join(dir, PreviousDir, "1-before/baseline"), "old")

	addRun(t, o, "baseline", "first")
	addRun(t, o, "baseline", "second")
	requireNoError(t, o.Commit())
	assertEntries(t, dir, "baseline independent")
	assertRun(t, filepath.Join(dir, "baseline"), "second")
	assertRun(t, filepath.Join(dir, "independent"), "other")
	if !hasContent(dir, "baseline/trials/notes.txt", "user data") {
		t.Error("a user's file was lost")
	}
}

func TestOutputIsLockedUntilClose(t *testing.T) {
	dir := t.TempDir()
	o := openOutput(t, dir)
	addRun(t, o, "baseline", "none")
	link := filepath.Join(t.TempDir(), "link")
	requireNoError(t, os.Symlink(dir, link))
	for _, name := range []string{dir, link, filepath.Join(dir, "baseline")} {
		if _, err := OpenOutput(name); err == nil {
			t.Errorf("%s was opened twice", name)
		}
	}
	o.Close()
	openOutput(t, dir).Close()
}

func TestLatestLinkChangesOnlyWithResult(t *testing.T) {
	root := t.TempDir()
	parent := filepath.Join(root, "results", "name")
	for _, step := range []struct{ strategy, latest string }{{"", ""}, {"first", "first"}, {"", "first"}, {"second", "second"}} {
		o, err := OpenDatedOutput(parent)
		requireNoError(t, err)
		addRun(t, o, ".", step.strategy)
		o.Close()
		if step.latest == "" {
			assertEntries(t, root, "")
		} else {
			assertRun(t, filepath.Join(parent, "latest"), step.latest)
		}
	}
}

func TestListedPathsCannotEscapeDirectory(t *testing.T) {
	root := t.TempDir()
	writeFile(t, root, "notes.txt", "user data")
	writeFile(t, root, "out/"+ListFile, listHeading+"\n../notes.txt\n")
	o := openOutput(t, filepath.Join(root, "out"))
	defer o.Close()
	if err := o.Begin(); err == nil || !hasContent(root, "notes.txt", "user data") {
		t.Errorf("got %v, want an error and the file kept", err)
	}
}
