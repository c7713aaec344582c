package strategies

import (
	"context"
	"errors"
	"testing"
	"time"
)

func TestLoadCountInStampedeOnOneKey(t *testing.T) {
	t.Parallel()
	for strategy, want := range map[string]struct{ loadCount, lockAttemptCount int }{
		"none": {60, 0}, "jitter": {60, 0}, "lease": {60, 0}, "singleflight": {3, 0},
		"mutex(lock_ttl=1m)": {1, 60}, "singleflight+mutex(lock_ttl=1m)+lease": {1, 3},
	} {
		h := startHarness(t, strategy, withInstances(3), withLockCounting(t))
		release := h.db.blockLoads()
		wait := h.startReads(t.Context(), 60, "1")
		h.waitForLoads(want.loadCount)
		h.waitForWaiters(60)
		h.waitForLockAttempts(want.lockAttemptCount)
		release()
		h.expectAllVersions(wait(), 1)    // callers that did not get the lock also get the row, never ErrAbsent
		h.expectLoadCount(want.loadCount) // and do not load serially
	}
}

// The second caller misses, and is delayed until the first has loaded, filled and returned.
func TestLockHolderChecksCacheAgain(t *testing.T) {
	t.Parallel()
	for strategy, want := range map[string]int{"none": 2, "singleflight": 1, "mutex": 1} {
		h := startHarness(t, strategy)
		late := &Miss{Key: "1", RedisKey: h.RedisKey("1")}
		h.expectVersion("1", 1)
		if response, err := h.fallback(t.Context(), late); err != nil || response.Version != 1 || response.Hit {
			t.Errorf("%s: got %+v, %v", strategy, response, err)
		}
		h.expectLoadCount(want)
	}
}

func TestFirstCallerCancellationDoesNotFailOthers(t *testing.T) {
	t.Parallel()
	for strategy, lockAttemptCount := range map[string]int{"singleflight": 0, "mutex": 11, "singleflight+mutex": 1} {
		for _, mode := range []OnTimeout{OnTimeoutCancel, OnTimeoutDiscard, OnTimeoutFill} {
			h := startHarness(t, strategy, withLockCounting(t), func(c *Config) { c.OnTimeout = mode })
			release := h.db.blockLoads()
			ctx, cancel := context.WithCancel(t.Context())
			first := h.startReads(ctx, 1, "1")
			h.waitForLoads(1)
			others := h.startReads(t.Context(), 10, "1")
			h.waitForWaiters(11)
			h.waitForLockAttempts(lockAttemptCount)
			cancel()
			first()
			release()
			h.expectAllVersions(others(), 1)
		}
	}
}

func TestCallerCanJoinAbandonedLoad(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "singleflight", func(c *Config) { c.OnTimeout = OnTimeoutDiscard })
	release := h.db.blockLoads()
	ctx, cancel := context.WithCancel(t.Context())
	first := h.startReads(ctx, 1, "1")
	h.waitForLoads(1)
	cancel()
	first()
	second := h.startReads(t.Context(), 1, "1")
	h.waitForWaiters(1)
	h.expectLoadCount(1)
	release()
	h.expectAllVersions(second(), 1)
	if !h.keyExists(h.RedisKey("1")) {
		t.Error("the result of a load that had a new waiter was discarded")
	}
}

func TestCancelledHolderReleasesLock(t *testing.T) {
	t.Parallel()
	for dialect := range int32(luaScript + 1) {
		h := startHarness(t, "mutex(lock_ttl=1h)")
		h.locks.dialect.Store(dialect)
		h.db.blockLoads()
		ctx, cancel := context.WithCancel(t.Context())
		wait := h.startReads(ctx, 1, "1")
		h.waitForLoads(1)
		lock := h.RedisKey("1") + lockSuffix
		if !h.keyExists(lock) {
			t.Fatal("loading with no lock")
		}
		cancel()
		wait()
		h.waitUntil("the lock is released", func() bool { return !h.keyExists(lock) })
	}
}

// The script works on every server, so the other tests would pass even if the native command were never used.
func TestLockIsReleasedByNativeCommand(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "mutex")
	want := int32(luaScript)
	for command, dialect := range map[string]int32{"delex": redisDelex, "delifeq": valkeyDelifeq} {
		if must(h.config.Redis.Do(t.Context(), "command", "info", command).Slice())[0] != nil {
			want = dialect
		}
	}
	lock := h.RedisKey("1") + lockSuffix
	h.locks.release(t.Context(), lock, must(h.locks.acquire(t.Context(), lock, time.Hour)))
	t.Log("dialect", want)
	if got := h.locks.dialect.Load(); got != want || h.keyExists(lock) {
		t.Errorf("released in dialect %d, want %d; lock exists: %v", got, want, h.keyExists(lock))
	}
}

func TestLockOfCrashedHolderPersistsOnlyWithoutTTL(t *testing.T) {
	t.Parallel()
	// A holder that never returns or releases simulates a crash.
	startWithCrashedHolder := func(strategy string) *harness {
		h := startHarness(t, strategy)
		h.db.blockLoads()
		h.startReads(t.Context(), 1, "1")
		h.waitForLoads(1)
		h.db.withLock(func() { h.db.unblocked = nil })
		return h
	}
	startWithCrashedHolder("mutex").expectVersion("1", 1)

	h := startWithCrashedHolder("mutex(lock_ttl=0s)")
	if _, err := h.readWithTimeout(200*time.Millisecond, "1"); !errors.Is(err, context.DeadlineExceeded) || h.getTTL(h.RedisKey("1")+lockSuffix) != -1 {
		t.Errorf("got %v, want a timeout on a lock with no TTL", err)
	}
}

func TestOnlyUncheckedReleaseDeletesAnotherHoldersLock(t *testing.T) {
	t.Parallel()
	for strategy, stolen := range map[string]int{"mutex": 0, "mutex(release=any)": 1} {
		for dialect := range int32(luaScript + 1) {
			h := startHarness(t, strategy)
			h.locks.dialect.Store(dialect)
			release, wait := h.startBlockedRead("1")
			lock := h.RedisKey("1") + lockSuffix
			h.requireNoError(h.config.Redis.Set(t.Context(), lock, "the next holder", time.Hour).Err())
			release()
			wait()
			if h.observer.getCount(LockStolen) != stolen || h.keyExists(lock) != (stolen == 0) {
				t.Errorf("%s: %d LockStolen events; lock exists: %v", strategy, h.observer.getCount(LockStolen), h.keyExists(lock))
			}
		}
	}
}

func TestDatabaseErrorIsNeverCached(t *testing.T) {
	t.Parallel()
	for _, strategy := range []string{"null-cache", "null-cache+singleflight+mutex+lease+local-cache", "null-cache+double-cache"} {
		h := startHarness(t, strategy, withInstances(2))
		h.db.setError(errDatabaseDown)
		for _, got := range h.startReads(t.Context(), 6, "1")() {
			if !errors.Is(got.err, errDatabaseDown) {
				t.Errorf("%s: got %+v", strategy, got)
			}
		}
		h.db.setError(nil)
		h.expectVersion("1", 1)
	}
}

// A reader reads the database; a writer commits and invalidates; the reader stores what it read.
func TestOnlyLeasePreventsStaleFill(t *testing.T) {
	t.Parallel()
	for _, race := range []struct {
		key           string
		op            Op
		before, after int64
	}{{"1", Update, 1, 2}, {"101", Insert, 0, 1}, {"1", Delete, 1, 0}} {
		for strategy, want := range map[string]int64{
			"null-cache":                    race.before,
			"null-cache+lease":              race.after,
			"null-cache+lease+double-cache": race.after,
			"null-cache+lease+local-cache":  race.after,
		} {
			h := startHarness(t, strategy)
			release, wait := h.startBlockedRead(race.key)
			h.writeRow(race.key, race.op)
			release()
			wait()
			if response, _ := h.readKey(race.key); response.Version != want {
				t.Errorf("%s, %+v: version %d, want %d", strategy, race, response.Version, want)
			}
			if response, _ := h.readKey(race.key); !response.Hit {
				t.Errorf("%s, %+v: a fill with no concurrent write was rejected", strategy, race)
			}
		}
	}
}

func TestLeaseMakesLateWaiterRetrySupersededLoad(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "singleflight+lease")
	release, first := h.startBlockedRead("1")
	h.writeRow("1", Update)
	late := h.startReads(t.Context(), 5, "1")
	h.waitForWaiters(6)
	release()
	h.expectAllVersions(first(), 1)
	h.expectAllVersions(late(), 2)
	h.expectLoadCount(2)
}

func TestLocalCache(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "local-cache", withInstances(3))
	h.waitForVersion("1", 1)
	h.requireNoError(h.config.Redis.Del(t.Context(), h.RedisKey("1")).Err())
	h.expectAllVersions(h.startReads(t.Context(), 3, "1")(), 1)
	h.expectLoadCount(1)

	h.writeRow("1", Update)
	h.expectVersion("1", 2) // at once on the writer's own instance
	h.waitForVersion("1", 2)
	h.expectLoadCount(2)
}

func TestLocalCacheDoesNotStoreSupersededRow(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "local-cache")
	release, wait := h.startBlockedRead("1")
	h.writeRow("1", Update)
	release()
	wait()
	must(h.Evict(t.Context(), []string{"1"})) // removes the stale fill in Redis, which only lease prevents
	h.expectVersion("1", 2)
}
