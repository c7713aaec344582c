package strategies

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// offerBurst offers n loads at one instant, and returns how many are admitted and the maximum delay.
func offerBurst(m meter, at time.Duration, n int) (admitted int, maxDelay time.Duration) {
	for range n {
		if wait, ok := m.admitLoad(at, limit{rate: 100, burst: 10, window: time.Second}); ok {
			admitted, maxDelay = admitted+1, max(maxDelay, wait)
		}
	}
	return admitted, maxDelay
}

func TestLimitersUnderBurstAcrossWindowBoundary(t *testing.T) {
	for algorithm, want := range map[string]struct {
		before, after, later int
		wait                 time.Duration
	}{
		"fixed-window":   {100, 100, 0, 0},
		"sliding-window": {100, 0, 100, 0},
		"token-bucket":   {10, 2, 10, 0},
		"leaky-bucket":   {10, 2, 10, 90 * time.Millisecond},
	} {
		m, got := newMeter(algorithm), want
		got.before, got.wait = offerBurst(m, 990*time.Millisecond, 500)
		got.after, _ = offerBurst(m, 1010*time.Millisecond, 500)
		got.later, _ = offerBurst(m, 1995*time.Millisecond, 500)
		if got != want {
			t.Errorf("%s: got %+v, want %+v", algorithm, got, want)
		}
	}
}

func TestRateLimitAppliesAcrossInstances(t *testing.T) {
	t.Parallel()
	// Each allows 6 loads, and then none for minutes.
	for _, algorithm := range []string{"fixed-window,window=10m", "sliding-window,window=10m", "token-bucket,burst=6"} {
		for scope, onFirst := range map[string]int{"instance": 2, "shared": 6} {
			h := startHarness(t, "rate-limit(rate=0.01,scope="+scope+",algorithm="+algorithm+")", withInstances(3))
			for range onFirst {
				h.expectError("101", ErrAbsent)
			}
			h.expectError("101", ErrShed)
			h.startReads(t.Context(), 30, "101")()
			h.expectLoadCount(6)
		}
	}
}

func TestLimitersRefillAndLeakyBucketSpacesLoads(t *testing.T) {
	t.Parallel()
	for _, scope := range []string{"instance", "shared"} {
		for _, algorithm := range []string{"fixed-window", "sliding-window", "token-bucket"} {
			h := startHarness(t, "rate-limit(rate=50,window=20ms,scope="+scope+",algorithm="+algorithm+")")
			h.waitUntil("more than the initial quota is admitted", func() bool { h.startReads(t.Context(), 1, "101")(); return h.db.countLoads() > 8 })
		}
		h := startHarness(t, "rate-limit(rate=50,burst=10,algorithm=leaky-bucket,scope="+scope+")")
		start := time.Now()
		h.startReads(t.Context(), 6, "101")()
		h.expectLoadCount(6)
		if elapsed := time.Since(start); elapsed < 99*time.Millisecond {
			t.Errorf("%s: 6 loads at 50 per second took %v, want 100ms", scope, elapsed)
		}
	}
}

func TestTuneChangesRate(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "rate-limit(algorithm=sliding-window,window=1h)", func(c *Config) { c.Capacity = 1600 })
	if previous, err := h.Tune("rate-limit.rate", "0.001"); previous != "1440" || err != nil {
		t.Errorf("Tune = %q, %v", previous, err)
	}
	h.startReads(t.Context(), 10, "101")()
	h.expectLoadCount(4)
	if _, err := h.Tune("degrade.switch", "on"); err == nil {
		t.Error("Tune accepted a mitigation that is not in the strategy")
	}
}

func TestRefreshesConsumeTokensAndWaitersDoNot(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "mutex(lock_ttl=1m)+logical-expiry+rate-limit(rate=0.001,burst=1)")
	h.expectAllVersions(h.startReads(t.Context(), 20, "1")(), 1)
	h.expireRows("1")
	h.expectVersion("1", 1)
	h.goroutines.Wait()
	h.expectLoadCount(1)
}

func TestBulkheadShedsAboveConcurrencyPlusQueue(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "bulkhead(concurrency=2,queue=3)")
	release := h.db.blockLoads()
	errs := make(chan error)
	for _, key := range makeKeys(1, 12) {
		go func() { _, err := h.readKey(key); errs <- err }()
	}
	for range 7 {
		if err := <-errs; !errors.Is(err, ErrShed) {
			t.Fatalf("got %v, want ErrShed", err)
		}
	}
	h.waitForLoads(2)
	h.expectLoadCount(2)
	release()
	for range 5 {
		h.requireNoError(<-errs)
	}
	h.expectLoadCount(5)
}

func TestBulkheadStartsQueuedLoadOnlyWhenAnotherEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var slots Slots
		newBulkhead().Install(nil, &slots, Args{map[string]string{"concurrency": "2", "queue": "3"}})
		var startedCount atomic.Int64
		finish := make(chan struct{})
		defer close(finish)
		load := chainWrappers(slots.Guard, func(context.Context, *Miss) (Row, error) {
			startedCount.Add(1)
			<-finish
			return Row{}, nil
		})
		for range 5 {
			go func() { _, _ = load(t.Context(), &Miss{}) }()
		}
		for want := int64(2); want <= 5; want++ {
			synctest.Wait()
			if got := startedCount.Load(); got != want {
				t.Errorf("%d loads started, want %d", got, want)
			}
			finish <- struct{}{}
		}
	})
}

func TestBreakerOpensOnFailuresAndNotOnAbsences(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "breaker(on=db,min_calls=4,window=1h,cooldown=1h)")
	for range 5 {
		h.expectError("101", ErrAbsent)
	}
	h.db.setError(errDatabaseDown)
	for range 5 {
		h.expectError("1", errDatabaseDown)
	}
	h.expectError("1", ErrShed)
	h.expectLoadCount(10)
}

func TestBreakerOpensOnLoadsThatNeverReturnAndClosesAgain(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "breaker(on=db,min_calls=1,window=10ms,cooldown=300ms)", func(c *Config) { c.OnTimeout = OnTimeoutDiscard })
	release := h.db.blockLoads()
	h.waitUntil("the circuit opens", func() bool {
		_, err := h.readWithTimeout(30*time.Millisecond, "1") // longer than the window
		return errors.Is(err, ErrShed)
	})
	release()
	h.waitForVersion("1", 1)
	for _, key := range makeKeys(2, 10) {
		h.expectVersion(key, 1)
	}
}

func TestBreakerStopsCallingRedis(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "breaker(on=redis,min_calls=4,window=1h,cooldown=1h,redis_slow=1m)")
	calls := 0
	for range 10 {
		_ = h.UseRedis(func() error { calls++; return errors.New("connection refused") })
	}
	h.expectVersion("1", 1)
	if calls != 4 || h.keyExists(h.RedisKey("1")) {
		t.Errorf("%d calls, want 4 and then no fill", calls)
	}
}

func TestStaleIfError(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "stale-if-error(patience=0.01)")
	h.expectVersion("1", 1)
	h.expireRows("1")
	h.requireNoError(h.db.newCommit("1", Update)(t.Context()))
	h.db.setError(errDatabaseDown)
	if response := h.expectVersion("1", 1); !response.Old || response.Hit {
		t.Errorf("got %+v", response)
	}
	h.expectError("2", errDatabaseDown)

	release := h.db.blockLoads()
	if response, err := h.readWithTimeout(10*time.Second, "1"); err != nil || !response.Old {
		t.Errorf("with a frozen database: %+v, %v", response, err)
	}
	release()
	h.db.setError(nil)
	h.expectVersion("1", 2)
}

func TestDegradeAndItsSwitch(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "degrade+local-cache")
	h.expectVersion("1", 1)
	h.expectError("101", ErrAbsent)
	h.db.setError(errDatabaseDown)
	isDegraded := func(key string) bool {
		response, err := h.Get(context.Background(), key)
		return err == nil && response.Degraded
	}
	if !isDegraded("2") {
		t.Error("switch=auto returned no fallback for a failed load")
	}
	must(h.Tune("degrade.switch", "off"))
	h.expectError("2", errDatabaseDown)
	h.db.setError(nil)
	must(h.Tune("degrade.switch", "on"))
	if !isDegraded("2") || isDegraded("1") {
		t.Error("switch=on must return a fallback for misses only")
	}
	h.expectLoadCount(4)
}
