package cli

import (
	"context"
	"os"
	"time"

	"github.com/cachequake/cachequake/internal/record"
)

const (
	// shutdownTimeout and writeTimeout together stay within the 5s in which a signal ends any command.
	shutdownTimeout = 4400 * time.Millisecond
	writeTimeout    = 400 * time.Millisecond
	// duplicateSignalWindow merges the copies of one signal: timeout(1) sends it to the child and then to its group.
	duplicateSignalWindow = 50 * time.Millisecond
)

// runUntilSignal returns the exit status of command. A signal cancels it, and if it has servers to stop or trials to report,
// gives it shutdownTimeout or until a second signal. It is then abandoned: the process is about to exit,
// and the watchdog removes its child processes and temporary directory.
func (a *app) runUntilSignal(signals <-chan os.Signal, cancel context.CancelFunc, command func() error) int {
	done := make(chan error, 1)
	go func() {
		err := command()
		a.releaseResources()
		done <- err
	}()
	select {
	case err := <-done:
		return a.exitStatus(err)
	case <-signals:
	}
	cancel()
	if !a.needsShutdown.Load() || !waitForShutdown(signals, done) {
		a.abandonOutput()
	}
	a.logf("cachequake: interrupted")
	return exitInterrupted
}

func (a *app) abandonOutput() {
	record.StopWrites(writeTimeout)
	output := a.output.Load()
	if output == nil {
		return
	}
	output.RemoveIfEmpty()
	if _, err := os.Stat(output.Dir()); err == nil {
		a.logf("Any completed trials are saved in %s; `cachequake report` writes the reports of a saved run.", output.Dir())
	}
}

func waitForShutdown(signals <-chan os.Signal, done <-chan error) (isDone bool) {
	start, timeout := time.Now(), time.After(shutdownTimeout)
	for {
		select {
		case <-done:
			return true
		case <-timeout:
			return false
		case <-signals:
			if time.Since(start) > duplicateSignalWindow {
				return false
			}
		}
	}
}
