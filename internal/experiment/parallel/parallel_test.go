package parallel_test

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cachequake/cachequake/internal/experiment/parallel"
)

// jobResult is when a job started, in seconds, and whether it overlapped another.
type jobResult struct {
	startSeconds float64
	wasShared    bool
}

// runJobs submits 10 s jobs with these demands in order, on a machine with 8 usable cores.
func runJobs(t *testing.T, maxJobs int, demands ...float64) []jobResult {
	const duration = 10 * time.Second
	results := make([]jobResult, len(demands))
	synctest.Test(t, func(t *testing.T) {
		scheduler, origin := parallel.NewScheduler(maxJobs, 10), time.Now()
		var jobs sync.WaitGroup
		for i, demand := range demands {
			jobs.Go(func() {
				slot, err := scheduler.Admit(t.Context(), demand)
				if err != nil || slot.StaggerStart(t.Context(), demand, duration, 0) != nil {
					t.Errorf("job %d was not admitted: %v", i, err)
					return
				}
				defer slot.Release()
				start := time.Since(origin).Round(time.Millisecond).Seconds()
				time.Sleep(duration)
				results[i] = jobResult{start, slot.WasShared()}
			})
			synctest.Wait()
		}
		jobs.Wait()
	})
	return results
}

func TestSchedulerAdmitsByDemand(t *testing.T) {
	for name, test := range map[string]struct {
		maxJobs int
		demands []float64
		want    []jobResult
	}{
		"one job at a time":      {1, []float64{0.8, 0.8}, []jobResult{{0, false}, {10, false}}},
		"limited by count":       {2, []float64{0.8, 0.8, 0.8}, []jobResult{{0, true}, {1, true}, {10, true}}},
		"limited by cores":       {8, []float64{4, 4, 4}, []jobResult{{0, true}, {5, true}, {10, true}}},
		"partial overlap":        {8, []float64{6, 6, 6}, []jobResult{{0, true}, {7.5, true}, {15, true}}},
		"larger than the cores":  {8, []float64{100, 100}, []jobResult{{0, false}, {10, false}}},
		"exclusive is not moved": {8, []float64{0.8, parallel.Exclusive, 0.8}, []jobResult{{0, false}, {10, false}, {20, false}}},
	} {
		if got := runJobs(t, test.maxJobs, test.demands...); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func TestInOrderYieldsByIndexWithinItsLimit(t *testing.T) {
	// The calls take 4, 3, 2 and 1 s, so they finish in reverse order.
	for _, test := range []struct {
		maxPending     int
		callsStartNext bool
		want           time.Duration
	}{{1, true, 10 * time.Second}, {2, true, 6 * time.Second}, {4, true, 4 * time.Second}, {4, false, 10 * time.Second}} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			var results []int
			for _, result := range parallel.InOrder(t.Context(), 4, test.maxPending, func(_ context.Context, index int, startNext func()) int {
				if test.callsStartNext {
					startNext()
				}
				time.Sleep(time.Duration(4-index) * time.Second)
				return index
			}) {
				results = append(results, result)
			}
			if elapsed := time.Since(start); elapsed != test.want || !slices.Equal(results, []int{0, 1, 2, 3}) {
				t.Errorf("%+v: got %v after %s", test, results, elapsed)
			}
		})
	}
}

func TestInOrderCancelsAndAwaitsCallsOnBreak(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var returnedCount atomic.Int64
		for range parallel.InOrder(t.Context(), 10, 3, func(ctx context.Context, index int, startNext func()) int64 {
			startNext()
			if index > 0 {
				<-ctx.Done()
			}
			time.Sleep(time.Second)
			return returnedCount.Add(1)
		}) {
			break
		}
		if got := returnedCount.Load(); got != 3 {
			t.Errorf("%d calls had returned, want 3", got)
		}
	})
}
