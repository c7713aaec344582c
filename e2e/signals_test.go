package e2e

import (
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/cachequake/cachequake/internal/wait/waittest"
)

func TestSignalStopsCommandBlockedOnFile(t *testing.T) {
	for arguments, pipe := range map[string]string{
		"trace pipe": "pipe", "check pipe": "pipe", "run pipe": "pipe", "serve pipe": "pipe", "audit --target pipe": "pipe",
		"report .": "run.json", "compare . .": "run.json",
	} {
		t.Run(arguments, func(t *testing.T) {
			w := newWorkspace(t, "")
			w.must(syscall.Mkfifo(w.path(pipe), 0o600))
			c := w.startCommand("cachequake " + arguments)
			var writer *os.File
			waittest.Until(w, "the command to open the pipe", func() bool {
				writer, _ = os.OpenFile(w.path(pipe), os.O_WRONLY|syscall.O_NONBLOCK, 0)
				return writer != nil
			})
			defer writer.Close()
			signalled := time.Now()
			c.sendSignal(syscall.SIGTERM)
			if c.waitForExit(130); time.Since(signalled) > 5*time.Second {
				t.Errorf("the command exited %s after SIGTERM, want at most 5s", time.Since(signalled))
			}
			w.assertAbsent("results")
		})
	}
}

func TestSecondSignalLeaksNoProcessOrFile(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, twoShortTrials)
	// Opening a pipe with no reader blocks, so the run cannot finish its shutdown.
	w.must(syscall.Mkfifo(w.path("pipe"), 0o600))
	run := w.startCommand("GITHUB_STEP_SUMMARY=pipe cachequake run s.yaml --repeat 5 --raw --out out")
	run.waitForSecondTrial("out")
	started, signalled := run.listChildren(), time.Now()
	run.sendSignal(syscall.SIGINT)
	time.Sleep(200 * time.Millisecond) // two signals within 50 ms count as one
	run.sendSignal(syscall.SIGINT)
	if run.waitForExit(130); time.Since(signalled) > 4*time.Second {
		t.Errorf("the command exited %s after the first signal, want at most 4s with a second signal", time.Since(signalled))
	}
	w.waitUntilExited(started)
	waittest.Until(w, "the temporary directory to be removed", func() bool {
		entries, _ := os.ReadDir(w.tempDir)
		return len(entries) == 0
	})
	raw, err := os.ReadDir(w.path("out/raw"))
	if trialCount := len(w.openRun("out").Trials); err != nil || len(raw) != trialCount {
		t.Errorf("got raw files %v, %v; want %d", raw, err, trialCount)
	}
}

func TestInterruptedSweepReportsFinishedTrials(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, twoShortTrials)
	run := w.startCommand("cachequake run s.yaml --repeat 5 --sweep db.workers=4,8 --out out")
	run.waitForSecondTrial("out/01-4")
	run.sendSignal(syscall.SIGINT)
	run.waitForExit(130)
	w.assertMetricInRange(w.readSummary("out/01-4").Strategies[0].Metrics, "requests", 100, 100)
}
