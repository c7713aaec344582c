package strategies

import (
	"context"
	"errors"
	"math"
	"testing"
	"time"
)

func TestExpiredRowIsServedDuringSingleRefresh(t *testing.T) {
	t.Parallel()
	for _, strategy := range []string{
		"logical-expiry", "double-cache", "logical-expiry+mutex+lease+singleflight", "logical-expiry+queue-refresh", "double-cache+queue-refresh+lease",
	} {
		h := startHarness(t, strategy, withInstances(3), func(c *Config) { c.LoadTime = time.Minute })
		h.expectVersion("1", 1)
		h.requireNoError(h.db.newCommit("1", Update)(t.Context()))
		h.expireRows("1")
		release := h.db.blockLoads()
		for range 2 {
			h.expectAllVersions(h.startReads(t.Context(), 30, "1")(), 1)
			h.waitForLoads(2)
			h.waitForPendingRefreshes(1)
		}
		release()
		h.waitForVersion("1", 2)
		h.waitForPendingRefreshes(0)
		h.expectLoadCount(2)
	}
}

func TestWritesUnderServeStaleMitigations(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"logical-expiry", "double-cache", "never-expire"} {
		h := startHarness(t, name)
		h.expectVersion("1", 1)
		release := h.db.blockLoads()
		h.writeRow("1", Update)
		h.waitForLoads(2) // the write triggers the refresh, with no read
		if response := h.expectVersion("1", 1); !response.Hit || !response.Old {
			t.Errorf("%s: got %+v, want a stale hit", name, response)
		}
		release()
		h.waitForVersion("1", 2)
		h.writeRow("1", Delete)
		h.expectError("1", ErrAbsent)

		h = startHarness(t, name+"(on_write=delete)")
		h.expectVersion("1", 1)
		h.writeRow("1", Update)
		h.expectVersion("1", 2)
	}
}

func TestWriteDuringRefreshTriggersAnotherRefresh(t *testing.T) {
	t.Parallel()
	for writer := range 2 {
		h := startHarness(t, "never-expire", withInstances(2), withLockCounting(t), func(c *Config) { c.LoadTime = time.Minute })
		h.expectVersion("1", 1)
		release := h.db.blockLoads()
		h.writeRow("1", Update)
		h.waitForLoads(2)
		h.requireNoError(h.instances[writer].Write(t.Context(), "1", Update, h.db.newCommit("1", Update)))
		h.waitForLockAttempts(1 + writer) // instance 1 finds the lock held by instance 0
		release()
		h.waitForVersion("1", 3)
	}
}

func TestRefreshOfDeletedRowRemovesEveryCopy(t *testing.T) {
	t.Parallel()
	for _, strategy := range []string{"logical-expiry", "double-cache", "double-cache+null-cache+lease"} {
		h := startHarness(t, strategy)
		h.expectVersion("1", 1)
		h.requireNoError(h.db.newCommit("1", Delete)(t.Context()))
		h.expireRows("1")
		h.waitUntil("the row is deleted", func() bool {
			_, err := h.readKey("1")
			return errors.Is(err, ErrAbsent) && !h.keyExists(h.RedisKey("1")+persistentSuffix)
		})
	}
}

func TestNeverExpireHasNoTTL(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "never-expire+jitter")
	h.expectVersion("1", 1)
	h.expireRows("1")
	if h.expectVersion("1", 1).Old || h.getTTL(h.RedisKey("1")) != -1 {
		t.Error("the row expires")
	}
}

func TestRefreshPoolIsBoundedAndTunable(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "logical-expiry(workers=2,queue=3)")
	keys := makeKeys(1, 10)
	h.requireNoError(h.Preheat(t.Context(), keys))
	h.expireRows(keys...)
	release := h.db.blockLoads()
	for _, key := range keys {
		h.expectVersion(key, 1)
	}
	h.waitForLoads(10 + 2)
	h.slots.pool.mu.Lock()
	if pool := h.slots.pool; pool.activeCount != 2 || len(pool.queue) != 3 {
		t.Errorf("%d refreshes running and %d queued, want 2 and 3", pool.activeCount, len(pool.queue))
	}
	h.slots.pool.mu.Unlock()
	h.expectLoadCount(10 + 2)
	if dropped := h.observer.getCount(RefreshDropped); dropped != 5 {
		t.Errorf("%d dropped, want 5", dropped)
	}
	if previous, err := h.Tune("logical-expiry.workers", "4"); previous != "2" || err != nil {
		t.Errorf("Tune = %q, %v", previous, err)
	}
	h.waitForLoads(10 + 4)
	release()
	h.goroutines.Wait()
	h.expectLoadCount(10 + 5)
}

func TestQueueRefreshSendsOnceAndIgnoresDuplicates(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"logical-expiry", "double-cache"} {
		h := newHarness(t, name+"+queue-refresh(push=1h,window=1h)", withInstances(3))
		h.openInstances(time.Now())
		stream := h.config.Namespace + "refreshes"
		countMessages := func() int64 { return h.config.Redis.XLen(t.Context(), stream).Val() }
		h.expectVersion("1", 1)
		h.expireRows("1")
		h.expectAllVersions(h.startReads(t.Context(), 30, "1")(), 1)
		for _, c := range h.instances {
			c.goroutines.Wait()
		}
		if countMessages() != 1 || !h.expectVersion("1", 1).Old {
			t.Errorf("%s: %d messages, want 1, and the row still marked Old", name, countMessages())
		}
		h.expectLoadCount(1) // only the updater loads

		h.requireNoError(h.db.newCommit("1", Update)(t.Context()))
		h.startUpdater()
		h.waitForVersion("1", 2)
		h.expireRows("1")
		h.waitUntil("a duplicate is sent", func() bool { h.expectVersion("1", 2); return countMessages() == 2 })
		// The updater reads messages in order, so it has submitted the duplicate once it has refreshed a later row.
		h.requireNoError(h.slots.Rebuild(t.Context(), &Miss{Key: "2", RedisKey: h.RedisKey("2")}))
		h.waitUntil("row 2 is cached", func() bool { return h.keyExists(h.RedisKey("2")) })
		h.waitForPendingRefreshes(0)
		h.expectLoadCount(2 + 1)
	}
}

func TestEarlyRefreshFollowsItsFormula(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "early-refresh(beta=2)")
	for _, remaining := range []time.Duration{0, time.Hour, 4 * time.Hour, 100 * time.Hour} {
		entry := Entry{FreshUntil: time.Now().Add(remaining), LoadTime: time.Hour}
		reloads := 0.0
		for range 20_000 {
			if h.slots.Expiry(entry) == Reload {
				reloads++
			}
		}
		if got, want := reloads/20_000, math.Exp(-remaining.Hours()/2); math.Abs(got-want) > 0.015 {
			t.Errorf("with %v left, %.3f of reads reload; want %.3f", remaining, got, want)
		}
	}
}

func TestEarlyRefreshNeitherBlocksNorFailsOtherReads(t *testing.T) {
	t.Parallel()
	for _, strategy := range []string{"early-refresh(beta=100)+mutex(lock_ttl=1m)", "early-refresh(beta=100)+singleflight"} {
		h := startHarness(t, strategy, func(c *Config) { c.TTL, c.LoadTime = time.Minute, time.Hour })
		h.requireNoError(h.Prime(t.Context(), time.Now(), []Primed{{Key: "1", Row: Row{Version: 1}}}))
		h.db.setError(errDatabaseDown)
		release, refresher := h.startBlockedRead("1")
		h.expectAllVersions(h.startReads(t.Context(), 10, "1")(), 1)
		release()
		h.expectAllVersions(refresher(), 1)
		h.expectLoadCount(1)
	}
}

func TestPreheatLoadsEachRowOnceAndStaggersThem(t *testing.T) {
	t.Parallel()
	h := newHarness(t, "preheat(keys=30,ahead=30m)", withInstances(3))
	h.openInstances(time.Now().Add(time.Hour))
	for i, key := range makeKeys(1, 30) {
		want := 2*time.Hour - time.Duration(i)*time.Minute
		if got := h.getTTL(h.RedisKey(key)).Round(time.Minute); got != want || !h.expectVersion(key, 1).Hit {
			t.Errorf("row %s has %v, want %v", key, got, want)
		}
	}
	h.expectLoadCount(30)
	if h.keyExists(h.RedisKey("31")) {
		t.Error("a row beyond the limit was loaded")
	}
}

func TestPreheatReloadsWithNoReadsAndNotBeforeTheOrigin(t *testing.T) {
	t.Parallel()
	h := newHarness(t, "preheat(keys=5)+mutex", func(c *Config) { c.TTL = 100 * time.Millisecond })
	origin := time.Now().Add(300 * time.Millisecond)
	h.openInstances(origin)
	h.waitForLoads(5 + 1)
	if time.Now().Before(origin) {
		t.Error("a reload came before the origin")
	}
	h.waitForLoads(5 * 4)
}

func TestPreheatOnLateInstanceDoesNotOverwriteWrite(t *testing.T) {
	t.Parallel()
	h := newHarness(t, "preheat(keys=5)")
	h.Cache = h.openInstance(h.config)
	h.writeRow("1", Update)
	h.requireNoError(h.Begin(context.Background(), time.Now().Add(-time.Minute)))
	h.expectVersion("1", 2)
}
