package record

import (
	"sync"
	"time"
)

// activeWrites is read-locked by each change to an output directory. It is process-wide because an exit is.
var activeWrites sync.RWMutex

// StopWrites waits up to timeout for the writes in progress and blocks all later ones,
// so that the process can exit without leaving a partial file.
func StopWrites(timeout time.Duration) {
	stopped := make(chan struct{})
	go func() {
		activeWrites.Lock()
		close(stopped)
	}()
	select {
	case <-stopped:
	case <-time.After(timeout):
	}
}
