package load

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/cachequake/cachequake/internal/wait"
)

// admissionController counts the requests in flight, and keeps the generator from overloading itself.
//
// After a stall, thousands of requests are due at once. Opening a connection for each costs more than the stall did, and
// the generator would never catch up. So a request that needs a new connection waits while maxRecent recently sent
// requests are outstanding, since their responses will soon free one. A slow service's requests stop counting as recent
// after two periods, which lets each core open about 5,000 connections per second. Any wait is recorded as lag.
type admissionController struct {
	inFlight  atomic.Int64
	inBackoff atomic.Int64 // requests in flight that are between attempts, and hold no connection
	maxRecent int64
	// countConnections counts open and opening connections. Timeouts, faults and idle expiry close them.
	countConnections func() int

	// current and previous count the outstanding requests that were sent in the last two periods.
	current, previous *atomic.Int64
	periodEnd         time.Time
	completed         chan struct{}
}

const (
	admissionPeriod  = 12500 * time.Microsecond
	maxRecentPerCore = 128
)

func newAdmissionController(countConnections func() int) *admissionController {
	return &admissionController{
		maxRecent:        int64(maxRecentPerCore * runtime.GOMAXPROCS(0)),
		countConnections: countConnections,
		current:          new(atomic.Int64),
		completed:        make(chan struct{}, 1),
	}
}

// admitRequest is called only by the pacer. Pass the counter that it returns to releaseRequest.
func (a *admissionController) admitRequest(ctx context.Context, now time.Time) *atomic.Int64 {
	for {
		if !now.Before(a.periodEnd) {
			a.previous, a.current, a.periodEnd = a.current, new(atomic.Int64), now.Add(admissionPeriod)
		}
		if a.current.Load()+a.previous.Load() < a.maxRecent || a.inFlight.Load()-a.inBackoff.Load() < int64(a.countConnections()) || ctx.Err() != nil {
			break
		}
		select {
		case <-a.completed:
		case <-time.After(a.periodEnd.Sub(now)):
		}
		now = time.Now()
	}
	a.inFlight.Add(1)
	a.current.Add(1)
	return a.current
}

// waitForRetry sleeps for backoff before a request's next attempt. It returns false if ctx has ended.
func (a *admissionController) waitForRetry(ctx context.Context, backoff time.Duration) bool {
	a.inBackoff.Add(1)
	defer a.inBackoff.Add(-1)
	return wait.Sleep(ctx, backoff) == nil
}

func (a *admissionController) releaseRequest(periodCount *atomic.Int64) {
	a.inFlight.Add(-1) // first, or admitRequest could use the period's freed capacity for a new connection
	periodCount.Add(-1)
	select {
	case a.completed <- struct{}{}:
	default:
	}
}
