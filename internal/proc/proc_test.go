package proc

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/cachequake/cachequake/internal/wait/waittest"
)

// grandchildScript prints the pid of a grandchild, and waits.
const grandchildScript = `sleep 600 & echo $!; wait`

// daemonScript prints the pid of a descendant in a new session, with no parent, environment or inherited output.
const daemonScript = `(setsid env -i /bin/sh -c 'echo $$; exec sleep 600 >/dev/null 2>&1' &); sleep 600`

func newSupervisor(t *testing.T) *Supervisor {
	t.Helper()
	supervisor, err := NewSupervisor()
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, supervisor.Close()) })
	return supervisor
}

func startShell(t *testing.T, supervisor *Supervisor, script string) *Process {
	t.Helper()
	p, err := supervisor.Start(Spec{Name: "subject", Command: []string{"sh", "-c", script}})
	requireNoError(t, err)
	return p
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func waitForGrandchild(t *testing.T, p *Process) (pid int) {
	t.Helper()
	waittest.Until(t, "the grandchild to start", func() bool {
		pid, _ = strconv.Atoi(p.Log())
		return pid != 0
	})
	return pid
}

// readState returns "" for a process that has exited, even if it has not been reaped.
func readState(pid int) string {
	status, err := (&process.Process{Pid: int32(pid)}).Status()
	if err != nil || status[0] == process.Zombie {
		return ""
	}
	return status[0]
}

func waitForExit(t *testing.T, pids ...int) {
	t.Helper()
	for _, pid := range pids {
		waittest.Until(t, fmt.Sprint("process ", pid, " to exit"), func() bool { return readState(pid) == "" })
	}
}

func pathExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestSpecReachesTheChildUnchanged(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	requireNoError(t, err)
	requireNoError(t, os.WriteFile(filepath.Join(dir, "app"), []byte("#!/bin/sh\nprintf '%s|' \"$(pwd -P)\" \"$KEPT\" \"$ADDED\" \"$@\""), 0o700))
	t.Setenv("KEPT", "kept")
	t.Setenv("ADDED", "old")
	p, err := newSupervisor(t).Start(Spec{Command: []string{"./app", "a b", "$HOME;*"}, Dir: dir, Env: []string{"ADDED=new"}})
	requireNoError(t, err)
	<-p.Done()
	if want := dir + "|kept|new|a b|$HOME;*|"; p.Log() != want || !p.Succeeded() {
		t.Errorf("got %v, want the log %q", p.Failure(), want)
	}
}

func TestFailureIncludesExitStatusAndLogTail(t *testing.T) {
	p := startShell(t, newSupervisor(t), `echo first; seq 100000; echo last words >&2; exit 3`)
	<-p.Done()
	p.Kill()
	got := p.Failure().Error()
	if !strings.HasPrefix(got, "subject ended (exit status 3)") || !strings.HasSuffix(got, "last words") || strings.Contains(got, "first") {
		t.Errorf("got %q", got)
	}
	if p.Killed() {
		t.Error("Killed() is true for a process that exited by itself")
	}
}

func TestInvalidSpecErrorNamesCause(t *testing.T) {
	supervisor := newSupervisor(t)
	for want, spec := range map[string]Spec{
		"command is empty":  {},
		"no-such-program":   {Command: []string{"no-such-program"}},
		"no-such-directory": {Command: []string{"true"}, Dir: filepath.Join(t.TempDir(), "no-such-directory")},
	} {
		p, err := supervisor.Start(spec)
		if err == nil {
			<-p.Done()
			err = p.Failure()
		}
		if !strings.Contains(err.Error(), want) {
			t.Errorf("got %q, want %q in it", err, want)
		}
	}
}

func TestSignalsReachTheWholeGroup(t *testing.T) {
	p := startShell(t, newSupervisor(t), grandchildScript)
	pid := waitForGrandchild(t, p)
	if group, _ := syscall.Getpgid(pid); group != p.pid() || group == syscall.Getpgrp() {
		t.Errorf("the grandchild is in group %d, want %d", group, p.pid())
	}
	requireNoError(t, p.Freeze())
	waittest.Until(t, "the grandchild to stop", func() bool { return readState(pid) == process.Stop })
	requireNoError(t, p.Thaw())
	waittest.Until(t, "the grandchild to resume", func() bool { return readState(pid) == process.Sleep })
	requireNoError(t, p.Freeze())
	p.Kill()
	p.Kill()
	waitForExit(t, p.pid(), pid)
	if !p.Killed() || p.Freeze() == nil {
		t.Error("after Kill, want Killed() to be true and Freeze to fail")
	}
}

func TestDescendantsAreKilledWhenParentExits(t *testing.T) {
	waitForExit(t, waitForGrandchild(t, startShell(t, newSupervisor(t), `sleep 600 & echo $!`)))
}

func TestKillDoesNotAffectOtherDaemons(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tracks processes that leave their group")
	}
	supervisor := newSupervisor(t)
	first, second, unrelated := startShell(t, supervisor, daemonScript), startShell(t, supervisor, daemonScript), startShell(t, newSupervisor(t), daemonScript)
	firstPid, secondPid, unrelatedPid := waitForGrandchild(t, first), waitForGrandchild(t, second), waitForGrandchild(t, unrelated)
	if group, _ := syscall.Getpgid(firstPid); group == first.pid() {
		t.Fatal("the daemon is still in its parent's process group")
	}
	first.Kill()
	if readState(firstPid) != "" || readState(secondPid) == "" {
		t.Errorf("after Kill its daemon is %q and another child's is %q; expected only the first to have exited", readState(firstPid), readState(secondPid))
	}
	requireNoError(t, supervisor.Close())
	if readState(secondPid) != "" || readState(unrelatedPid) == "" {
		t.Errorf("after Close its daemon is %q and another supervisor's is %q; expected only the first to have exited", readState(secondPid), readState(unrelatedPid))
	}
}

func TestCloseRemovesProcessesAndDirectory(t *testing.T) {
	supervisor := newSupervisor(t)
	p := startShell(t, supervisor, grandchildScript)
	pid := waitForGrandchild(t, p)
	requireNoError(t, supervisor.Close())
	waitForExit(t, p.pid(), pid)
	if pathExists(supervisor.Dir()) {
		t.Error("the directory exists after Close")
	}
	if _, err := supervisor.Start(Spec{Command: []string{"true"}}); err == nil {
		t.Error("a closed supervisor started a process")
	}
}

// The test re-executes its own binary as the harness.
func TestWatchdogCleansUpAfterKilledHarness(t *testing.T) {
	if markerDir := os.Getenv("HARNESS_MARKS"); markerDir != "" {
		runAsHarness(t, markerDir)
		return
	}
	markerDir := t.TempDir()
	harness := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	harness.Env = append(os.Environ(), "HARNESS_MARKS="+markerDir)
	harness.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	_, err := harness.StdinPipe() // stays open until Wait
	requireNoError(t, err)
	output, err := harness.StdoutPipe()
	requireNoError(t, err)
	requireNoError(t, harness.Start())
	var dir string
	pids := make([]int, 5)
	_, err = fmt.Fscanf(bufio.NewReader(output), "%q %d %d %d %d %d", &dir, &pids[0], &pids[1], &pids[2], &pids[3], &pids[4])
	requireNoError(t, syscall.Kill(-harness.Process.Pid, syscall.SIGKILL))
	_ = harness.Wait()
	requireNoError(t, err)

	waitForExit(t, pids...)
	waittest.Until(t, "the directory to be removed", func() bool { return !pathExists(dir) })
	if !pathExists(filepath.Join(markerDir, "registered")) || pathExists(filepath.Join(markerDir, "cancelled")) {
		t.Error("the watchdog must run exactly the scripts that were not cancelled")
	}
}

func runAsHarness(t *testing.T, markerDir string) {
	supervisor := newSupervisor(t)
	running, exited, frozen := startShell(t, supervisor, grandchildScript), startShell(t, supervisor, grandchildScript), startShell(t, supervisor, `trap '' HUP; `+grandchildScript)
	waitForGrandchild(t, exited)
	exited.Kill()
	daemonPid := running.pid()
	if runtime.GOOS == "linux" {
		daemonPid = waitForGrandchild(t, startShell(t, supervisor, daemonScript))
	}
	pids := fmt.Sprint(running.pid(), waitForGrandchild(t, running), frozen.pid(), waitForGrandchild(t, frozen), daemonPid)
	requireNoError(t, frozen.Freeze())
	_, err := supervisor.RegisterCleanupScript(`touch "$HARNESS_MARKS/registered"`)
	requireNoError(t, err)
	cancel, err := supervisor.RegisterCleanupScript(fmt.Sprintf("touch %q", filepath.Join(markerDir, "cancelled")))
	requireNoError(t, err)
	requireNoError(t, cancel())
	fmt.Printf("%q %s\n", supervisor.Dir(), pids)
	_, _ = io.Copy(io.Discard, os.Stdin) // blocks until the parent test kills this process, or exits
}

func TestOnlyStaleDirectoriesAreRemoved(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	live := newSupervisor(t)
	stale, unrelated := filepath.Join(temp, "cachequake-run-1"), filepath.Join(temp, "cachequake-run-notes")
	requireNoError(t, os.CopyFS(stale, os.DirFS(live.Dir())))
	requireNoError(t, os.Mkdir(unrelated, 0o700))
	newSupervisor(t)
	if pathExists(stale) || !pathExists(live.Dir()) || !pathExists(unrelated) {
		t.Errorf("directories that exist: stale %t, live %t, unrelated %t", pathExists(stale), pathExists(live.Dir()), pathExists(unrelated))
	}
}

func TestClaimedPortIsExclusive(t *testing.T) {
	port, err := ReservePort(0)
	requireNoError(t, err)
	if port.Number >= 32768 {
		t.Errorf("port %d is in the ephemeral range", port.Number)
	}
	expectInUse := func(phase string) {
		if _, err := ReservePort(port.Number); err == nil || !strings.Contains(err.Error(), "in use") {
			t.Errorf("%s: got %v", phase, err)
		}
	}
	expectInUse("claimed, with no listener")
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port.Number))
	requireNoError(t, err)
	defer listener.Close()
	port.Release()
	expectInUse("released, with a listener")
}

func TestFreePortNeverRepeats(t *testing.T) {
	// 400 independent samples from 10,000 ports would almost certainly contain a duplicate.
	seen := map[int]bool{}
	for range 400 {
		port, err := FreePort()
		requireNoError(t, err)
		if seen[port] {
			t.Fatalf("port %d was given twice", port)
		}
		seen[port] = true
	}
}
