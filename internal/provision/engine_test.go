package provision_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/moby/moby/api/pkg/authconfig"
	"github.com/moby/moby/api/types/container"

	"github.com/cachequake/cachequake/internal/proc"
	"github.com/cachequake/cachequake/internal/provision"
	"github.com/cachequake/cachequake/internal/wait"
	"github.com/cachequake/cachequake/internal/wait/waittest"
)

// mockEngine has every image. Its containers start, and never exit or listen.
type mockEngine struct {
	host string
	// beforeRequest, if set, can delay a request.
	beforeRequest func(*http.Request)

	mu                                    sync.Mutex
	containers                            map[string]bool
	requestCount, createCount, startCount int
}

func startMockEngine(t *testing.T, beforeRequest func(*http.Request)) *mockEngine {
	directory, err := os.MkdirTemp("", "engine") // a path under t.TempDir can be too long for a socket
	requireNoError(t, err)
	listener, err := net.Listen("unix", filepath.Join(directory, "mock.sock"))
	requireNoError(t, err)
	engine := &mockEngine{host: "unix://" + listener.Addr().String(), beforeRequest: beforeRequest, containers: map[string]bool{}}
	server := &http.Server{Handler: engine}
	go server.Serve(listener) //nolint:errcheck // it ends with Close
	t.Cleanup(func() {
		server.Close()
		os.RemoveAll(directory)
	})
	return engine
}

func (e *mockEngine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if e.beforeRequest != nil {
		e.beforeRequest(r)
	}
	endpoint := path.Base(r.URL.Path)
	if endpoint == "wait" {
		<-r.Context().Done()
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.requestCount++
	switch {
	case r.Context().Err() != nil:
	case r.Method == http.MethodDelete:
		delete(e.containers, endpoint)
	case endpoint == "networks":
		fmt.Fprint(w, `[{"Name": "bridge"}]`)
	case endpoint == "create":
		e.createCount++
		e.containers[fmt.Sprintf("%064x", e.createCount)] = true
		fmt.Fprintf(w, `{"Id": "%064x"}`, e.createCount)
	case endpoint == "start":
		e.startCount++
	case strings.HasSuffix(r.URL.Path, "/containers/json"):
		var list []container.Summary
		for id := range e.containers {
			list = append(list, container.Summary{ID: id})
		}
		_ = json.NewEncoder(w).Encode(list)
	default:
		fmt.Fprint(w, `{"ServerVersion": "99.0", "Config": {}}`)
	}
}

func (e *mockEngine) waitUntil(t *testing.T, description string, condition func() bool) {
	t.Helper()
	waittest.Until(t, description, func() bool {
		e.mu.Lock()
		defer e.mu.Unlock()
		return condition()
	})
}

// TestHarnessProcess is run by startHarness, because testcontainers reads its settings once in each process.
func TestHarnessProcess(t *testing.T) {
	if os.Getenv("HARNESS_ON_MOCK_ENGINE") == "" {
		t.Skip("it is a helper process")
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	supervisor, err := proc.NewSupervisor()
	requireNoError(t, err)
	_, err = provision.Start(ctx, supervisor, provision.Options{Kind: provision.Docker, Log: func(line string) { fmt.Println(line) }})
	if ctx.Err() == nil {
		t.Errorf("Start returned %v before the signal", err)
	}
	requireNoError(t, supervisor.Close())
}

type harnessProcess struct {
	*exec.Cmd
	output        strings.Builder
	tempDirectory string
}

// startHarness gives the process a PATH without the docker command, whose version may need more of the API than the mock has.
func startHarness(t *testing.T, engine *mockEngine, properties string) *harnessProcess {
	home, binDirectory := t.TempDir(), t.TempDir()
	requireNoError(t, os.WriteFile(filepath.Join(home, ".testcontainers.properties"), []byte(properties), 0o600))
	for _, name := range []string{"curl", "cut", "grep", "rm", "sleep"} {
		program, err := exec.LookPath(name)
		if err != nil {
			t.Skip(err)
		}
		requireNoError(t, os.Symlink(program, filepath.Join(binDirectory, name)))
	}
	harness := &harnessProcess{Cmd: exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestHarnessProcess$"), tempDirectory: t.TempDir()}
	harness.Env = []string{"HARNESS_ON_MOCK_ENGINE=1", "DOCKER_HOST=" + engine.host, "HOME=" + home, "PATH=" + binDirectory, "TMPDIR=" + harness.tempDirectory}
	harness.Stdout, harness.Stderr = &harness.output, &harness.output
	requireNoError(t, harness.Start())
	engine.waitUntil(t, "a container of each image to start", func() bool { return engine.startCount == 2 })
	return harness
}

func (h *harnessProcess) terminate(t *testing.T) {
	t.Helper()
	requireNoError(t, h.Process.Signal(syscall.SIGTERM))
	if err := h.Wait(); err != nil {
		t.Fatalf("%v:\n%s", err, &h.output)
	}
}

func (h *harnessProcess) waitUntilCleanedUp(t *testing.T, engine *mockEngine) {
	t.Helper()
	engine.waitUntil(t, "the containers and the temporary directory to be removed", func() bool {
		entries, err := os.ReadDir(h.tempDirectory)
		return len(engine.containers) == 0 && len(entries) == 0 && err == nil
	})
}

func TestSlowDockerHostOverridesTCHost(t *testing.T) {
	t.Parallel()
	otherEngine := startMockEngine(t, nil)
	engine := startMockEngine(t, func(r *http.Request) {
		if path.Base(r.URL.Path) == "info" {
			_ = wait.Sleep(r.Context(), 1400*time.Millisecond) // injected latency, above firstProgressDelay
		}
	})
	harness := startHarness(t, engine, "tc.host="+otherEngine.host+"\ndocker.host="+otherEngine.host+"\n")
	harness.terminate(t)
	harness.waitUntilCleanedUp(t, engine)
	if !strings.Contains(harness.output.String(), engine.host) {
		t.Errorf("no progress line names the slow engine:\n%s", &harness.output)
	}
	otherEngine.mu.Lock()
	defer otherEngine.mu.Unlock()
	if otherEngine.requestCount != 0 {
		t.Errorf("the engine at tc.host got %d requests", otherEngine.requestCount)
	}
}

func TestWatchdogRemovesContainersWithCurl(t *testing.T) {
	t.Parallel()
	engine := startMockEngine(t, nil)
	harness := startHarness(t, engine, "")
	requireNoError(t, harness.Process.Kill())
	_ = harness.Wait()
	harness.waitUntilCleanedUp(t, engine)
}

func TestInterruptDelegatesSlowRemovalToWatchdog(t *testing.T) {
	t.Parallel()
	exited := make(chan struct{})
	engine := startMockEngine(t, func(r *http.Request) {
		if r.Method == http.MethodDelete {
			select {
			case <-exited:
			case <-r.Context().Done():
			}
		}
	})
	harness := startHarness(t, engine, "")
	start := time.Now()
	harness.terminate(t)
	if elapsed := time.Since(start); elapsed > 15*time.Second {
		t.Errorf("the harness waited %s for the engine", elapsed)
	}
	close(exited)
	harness.waitUntilCleanedUp(t, engine)
}

func TestSlowPullIsLoggedAndUsesTheLogin(t *testing.T) {
	progressLogged := make(chan struct{})
	reportProgress := sync.OnceFunc(func() { close(progressLogged) })
	startEngineWithoutImages(t, func(w http.ResponseWriter, r *http.Request) {
		if login, err := authconfig.Decode(r.Header.Get("X-Registry-Auth")); err != nil || login.Username != "user" {
			t.Errorf("the pull has the login %+v (%v)", login, err)
		}
		select {
		case <-progressLogged:
			fmt.Fprint(w, `{"status": "Done"}`)
		case <-r.Context().Done():
		}
	})
	_, err := provision.CheckStack(t.Context(), provision.Options{Kind: provision.Docker, Log: func(line string) {
		if strings.HasPrefix(line, "still pulling") {
			reportProgress()
		}
	}})
	requireNoError(t, err)
}
