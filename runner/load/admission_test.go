package load

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// runBurst admits 10*maxRecent requests, each completing after latency, with openBatches*maxRecent connections open.
// It returns the elapsed time, and the peak number in flight as a multiple of maxRecent.
func runBurst(t *testing.T, latency time.Duration, openBatches int) (elapsed time.Duration, peakBatches float64) {
	synctest.Test(t, func(t *testing.T) {
		var a *admissionController
		a = newAdmissionController(func() int { return openBatches * int(a.maxRecent) })
		start := time.Now()
		for range 10 * a.maxRecent {
			go func(periodCount *atomic.Int64) {
				time.Sleep(latency)
				a.releaseRequest(periodCount)
			}(a.admitRequest(t.Context(), time.Now()))
			peakBatches = max(peakBatches, float64(a.inFlight.Load())/float64(a.maxRecent))
		}
		elapsed = time.Since(start)
		time.Sleep(2 * latency)
	})
	return elapsed, peakBatches
}

func TestBurstReusesConnectionsOfFastService(t *testing.T) {
	if elapsed, peakBatches := runBurst(t, time.Millisecond, 0); peakBatches != 1 || elapsed != 9*time.Millisecond {
		t.Errorf("peak of %v batches in flight after %s, want 1 after 9ms", peakBatches, elapsed)
	}
}

func TestRequestWithIdleConnectionIsNotDelayed(t *testing.T) {
	if elapsed, peakBatches := runBurst(t, time.Hour, 10); peakBatches != 10 || elapsed != 0 {
		t.Errorf("peak of %v batches in flight after %s, want 10 after 0s", peakBatches, elapsed)
	}
}

func TestStalledServiceKeepsLoadOpenLoop(t *testing.T) {
	if elapsed, peakBatches := runBurst(t, time.Hour, 0); peakBatches != 10 || elapsed != 9*2*admissionPeriod {
		t.Errorf("peak of %v batches in flight after %s, want 10 after %s", peakBatches, elapsed, 9*2*admissionPeriod)
	}
}

func TestRequestsInBackoffHoldNoConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, start := newAdmissionController(func() int { return 1 }), time.Now()
		for range 10 * a.maxRecent {
			a.admitRequest(t.Context(), time.Now())
			go a.waitForRetry(t.Context(), time.Hour)
			synctest.Wait()
		}
		if elapsed := time.Since(start); elapsed != 0 {
			t.Errorf("admission took %s with an idle connection, want 0s", elapsed)
		}
	})
}
