package targets

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cachequake/cachequake/internal/proc/proctest"
	"github.com/cachequake/cachequake/internal/wait/waittest"
)

const blockingScript = "exec tail -f /dev/null"

var errNotReady = errors.New("not ready")

func probeReady(context.Context, string) error    { return nil }
func probeNotReady(context.Context, string) error { return errNotReady }

// newLaunch runs a shell script as each of two instances, with the instance's index in INDEX.
func newLaunch(script string, probe Probe) Launch {
	return Launch{
		Instances: 2, Ready: probe, ReadyTimeout: time.Minute,
		Program: func(instance, _ int) (command, env []string) {
			return []string{"sh", "-c", script}, []string{"INDEX=" + strconv.Itoa(instance)}
		},
	}
}

func startGroup(ctx context.Context, t *testing.T, launch Launch) (*InstanceGroup, error) {
	t.Helper()
	supervisor := proctest.NewSupervisor(t)
	group, err := Start(ctx, supervisor, launch)
	if err == nil {
		t.Cleanup(group.Close)
	}
	return group, err
}

func startReadyGroup(t *testing.T, script string) *InstanceGroup {
	t.Helper()
	group, err := startGroup(t.Context(), t, newLaunch(script, probeReady))
	if err != nil {
		t.Fatal(err)
	}
	return group
}

func assertRunning(t *testing.T, group *InstanceGroup, want ...bool) {
	t.Helper()
	for instance, process := range group.processes {
		if got := process.Failure() == nil; got != want[instance] {
			t.Errorf("instance %d: running = %t, want %t", instance, got, want[instance])
		}
	}
}

func TestStartPassesPortAndEnvToEachInstance(t *testing.T) {
	group := startReadyGroup(t, `echo "$INDEX:$PORT"; `+blockingScript)
	addrs := group.Addrs()
	if len(addrs) != 2 || addrs[0] == addrs[1] {
		t.Fatalf("got addresses %q, want 2 distinct ones", addrs)
	}
	for instance, process := range group.processes {
		waittest.Until(t, "the instance's output", func() bool { return process.Log() != "" })
		_, port, _ := net.SplitHostPort(addrs[instance])
		if got, want := process.Log(), strconv.Itoa(instance)+":"+port; got != want {
			t.Errorf("got INDEX:PORT = %q, want %q", got, want)
		}
	}
	if err := group.AppendLog(errNotReady); !errors.Is(err, errNotReady) || !strings.Contains(err.Error(), group.processes[0].Log()) {
		t.Errorf("got %v, want errNotReady with the first instance's log", err)
	}
}

func TestKillAndRestartAffectOneInstance(t *testing.T) {
	group := startReadyGroup(t, blockingScript)
	addrs := group.Addrs()
	group.Kill(1)
	assertRunning(t, group, true, false)
	if err := group.Restart(t.Context(), 1); err != nil {
		t.Fatal(err)
	}
	assertRunning(t, group, true, true)
	if got := group.Addrs(); !slices.Equal(got, addrs) {
		t.Errorf("got addresses %q after the restart, want %q", got, addrs)
	}
}

func TestExitedReportsOnlyUnexpectedExits(t *testing.T) {
	group := startReadyGroup(t, blockingScript)
	group.Kill(0)
	// Without a readiness delay, Restart may return before or after the exit. Exited reports it in both cases.
	group.spec = newLaunch("exit 7", probeReady)
	_ = group.Restart(t.Context(), 0)
	waittest.Until(t, "an exit", func() bool { return len(group.Exited()) > 0 })
	if err := <-group.Exited(); !strings.Contains(err.Error(), "exit status 7") {
		t.Errorf("got %v, want exit status 7", err)
	}
}

func TestStartFailsIfInstanceExitsBeforeReady(t *testing.T) {
	if _, err := startGroup(t.Context(), t, newLaunch("exit 7", probeNotReady)); err == nil || !strings.Contains(err.Error(), "exit status 7") {
		t.Errorf("got %v, want exit status 7", err)
	}
}

func TestRestartKillsInstanceAfterReadyTimeout(t *testing.T) {
	group := startReadyGroup(t, blockingScript)
	group.Kill(0)
	group.spec.Ready, group.spec.ReadyTimeout = probeNotReady, 0
	if err := group.Restart(t.Context(), 0); !errors.Is(err, errNotReady) {
		t.Errorf("got %v, want the probe's error", err)
	}
	assertRunning(t, group, false, true)
}

func TestStartReturnsCancellationCause(t *testing.T) {
	errInterrupted := errors.New("interrupted")
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	launch := newLaunch(blockingScript, func(context.Context, string) error {
		cancel(errInterrupted)
		return errNotReady
	})
	if _, err := startGroup(ctx, t, launch); !errors.Is(err, errInterrupted) {
		t.Errorf("got %v, want the context's cause", err)
	}
}

func TestCloseKillsInstancesAndRejectsRestart(t *testing.T) {
	group := startReadyGroup(t, blockingScript)
	group.Close()
	if err := group.Restart(t.Context(), 0); err == nil {
		t.Error("Restart succeeded after Close")
	}
	assertRunning(t, group, false, false)
}
