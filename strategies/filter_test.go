package strategies

import (
	"context"
	"errors"
	"math"
	"testing"
	"time"
)

func forEachFilter(t *testing.T, params string, test func(t *testing.T, strategy string)) {
	t.Parallel()
	for _, filter := range []string{"bloom(", "bloom(store=redis,", "counting-bloom(", "counting-bloom(store=redis,"} {
		t.Run(filter+params+")", func(t *testing.T) { test(t, filter+params+")") })
	}
}

// countPassingKeys counts the keys that pass the first instance's filter.
func (h *harness) countPassingKeys(keys []string) (n int) {
	for _, key := range keys {
		if mayExist, known := h.slots.filter.testKey(context.Background(), key); mayExist || !known {
			n++
		}
	}
	return n
}

func (h *harness) rebuildFilter() {
	h.Helper()
	h.requireNoError(h.slots.filter.rebuild(context.Background(), time.Now().Add(time.Hour)))
}

// backdateFilter moves the filter's build time back by more than maxClockSkew, so that it predates the next write.
func (h *harness) backdateFilter() {
	h.Helper()
	const offset = -2 * maxClockSkew
	switch filter := h.slots.filter.(type) {
	case *processFilter:
		filter.mu.Lock()
		defer filter.mu.Unlock()
		filter.builtAt = filter.builtAt.Add(offset)
	case *redisFilter:
		h.requireNoError(h.config.Redis.HIncrBy(context.Background(), filter.metadataKey, "built", offset.Milliseconds()).Err())
	}
}

func TestFalsePositivesMatchTheFormula(t *testing.T) {
	for keys, want := range map[int]float64{20_000: 0.0082, 40_000: 0.138} {
		for _, cellBits := range []uint64{1, 4} {
			filter := newCellArray(filterGeometry{cellCount: 200_000, hashCount: 7, cellBits: cellBits})
			for _, key := range makeKeys(1, keys) {
				filter.updateKey(key, 1)
			}
			passed := 0.0
			for _, key := range makeKeys(100_001, 400_000) {
				if filter.contains(key) {
					passed++
				}
			}
			formula := filter.computeFalsePositiveRate(int64(keys))
			if got := passed / 300_000; math.Abs(got/want-1) > 0.06 || math.Abs(formula/want-1) > 0.01 {
				t.Errorf("%d keys: measured %.4f, formula %.4f, want %.4f", keys, got, formula, want)
			}
		}
	}
}

func TestFilterPassesOnlyExistingKeysAndFalsePositives(t *testing.T) {
	forEachFilter(t, "bits=5", func(t *testing.T, strategy string) {
		h := startHarness(t, strategy, withInstances(2))
		for _, key := range makeKeys(1, 100) {
			h.expectVersion(key, 1)
		}
		for _, key := range makeKeys(101, 600) {
			h.expectError(key, ErrAbsent)
		}
		falsePositiveCount := h.observer.getCount(FilterFalsePositive)
		h.expectLoadCount(100 + falsePositiveCount)
		formula, ok := h.FilterFormula()
		if expected := formula * 500; !ok || falsePositiveCount+h.observer.getCount(FilterRefusal) != 500 || math.Abs(float64(falsePositiveCount)-expected) > expected/2 {
			t.Errorf("%d false positives and %d rejections, with a theoretical rate of %.3f", falsePositiveCount, h.observer.getCount(FilterRefusal), formula)
		}
		h.writeRow("1000", Insert)
		h.waitForVersion("1000", 1)
	})
}

func TestEmptyFilterPassesAllKeys(t *testing.T) {
	forEachFilter(t, "", func(t *testing.T, strategy string) {
		h := startHarness(t, strategy, func(c *Config) { c.Rows = 0 })
		h.requireNoError(h.db.newCommit("1", Insert)(t.Context()))
		h.expectVersion("1", 1)
	})
}

func TestRebuildServesOldFilterAndKeepsConcurrentInserts(t *testing.T) {
	forEachFilter(t, "", func(t *testing.T, strategy string) {
		h := startHarness(t, strategy)
		h.db.onScan = func() {
			h.expectVersion("1", 1)
			h.writeRow("1000", Insert)
		}
		h.rebuildFilter()
		h.expectVersion("1000", 1)
	})
}

func TestInsertSurvivesRebuildBetweenAddAndCommit(t *testing.T) {
	forEachFilter(t, "", func(t *testing.T, strategy string) {
		h := startHarness(t, strategy)
		h.requireNoError(h.Write(t.Context(), "1000", Insert, func(ctx context.Context) error {
			h.rebuildFilter()
			return h.db.newCommit("1000", Insert)(ctx)
		}))
		h.expectVersion("1000", 1)
	})
}

func TestDeleteDoesNotRemoveKeyThatFilterNeverAdded(t *testing.T) {
	// With two counters per key, many deleted keys are false positives of the new filter.
	forEachFilter(t, "bits=2", func(t *testing.T, strategy string) {
		h := startHarness(t, strategy)
		for _, key := range makeKeys(81, 100) {
			h.requireNoError(h.Write(t.Context(), key, Delete, func(ctx context.Context) error {
				defer h.rebuildFilter()
				return h.db.newCommit(key, Delete)(ctx)
			}))
			if n := h.countPassingKeys(makeKeys(1, 80)); n != 80 {
				t.Fatalf("%d of 80 rows pass", n)
			}
		}
	})
}

func TestEffectOfDeletesOnEachFilter(t *testing.T) {
	t.Parallel()
	for _, store := range []string{"store=process)", "store=redis)"} {
		for name, condition := range map[string]func(live, deleted int) bool{
			"bloom(":                    func(live, deleted int) bool { return live == 50 && deleted == 100 },
			"counting-bloom(":           func(live, deleted int) bool { return live == 50 && deleted < 5 },
			"bloom(deletes=clear-bits,": func(live, _ int) bool { return live < 40 },
		} {
			h := startHarness(t, name+store)
			h.backdateFilter()
			for _, key := range makeKeys(101, 150) {
				h.writeRow(key, Insert)
			}
			for _, key := range makeKeys(51, 150) {
				h.writeRow(key, Delete)
			}
			if live, deleted := h.countPassingKeys(makeKeys(1, 50)), h.countPassingKeys(makeKeys(51, 150)); !condition(live, deleted) {
				t.Errorf("%s: %d live rows and %d deleted ones pass", h.strategy, live, deleted)
			}
			must(h.Tune(h.strategy.Names()[0]+".rebuild", "20ms"))
			h.waitUntil("a rebuild corrects the filter", func() bool {
				return h.countPassingKeys(makeKeys(1, 50)) == 50 && h.countPassingKeys(makeKeys(51, 150)) < 5
			})
		}
	}
}

func TestSaturatedCounterIsNeverDecremented(t *testing.T) {
	t.Parallel()
	for _, store := range []string{"process", "redis"} {
		h := startHarness(t, "counting-bloom(capacity=1,bits=1,store="+store+")")
		h.backdateFilter()
		for _, key := range makeKeys(2, 100) {
			h.writeRow(key, Delete)
		}
		h.expectVersion("1", 1)
	}
}

func TestLostFilterPassesAllKeysAndIsRebuiltOnce(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "bloom(store=redis)", withInstances(3))
	scanning := make(chan struct{})
	h.db.withLock(func() { h.db.onScan = func() { <-scanning } })
	h.requireNoError(h.config.Redis.Del(t.Context(), h.config.Namespace+"{filter}").Err())
	h.writeRow("1000", Insert) // must not make a filter of one key
	h.expectAllVersions(h.startReads(t.Context(), 9, "1")(), 1)
	h.expectError("101", ErrAbsent)
	if rejectionCount := h.observer.getCount(FilterRefusal); rejectionCount != 0 {
		t.Errorf("%d rejections with no filter", rejectionCount)
	}
	close(scanning)
	h.waitUntil("the filter is rebuilt", func() bool { return h.countPassingKeys(makeKeys(101, 110)) < 5 })
	h.expectVersion("1000", 1)
	h.db.withLock(func() {
		if h.db.scanCount != 2 {
			t.Errorf("%d scans, want one at the start and one after the loss", h.db.scanCount)
		}
	})
}

func TestBuildLostFromRedisIsNotActivated(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "bloom(store=redis)")
	h.db.onScan = func() {
		h.requireNoError(h.config.Redis.Del(t.Context(), h.config.Namespace+"{filter}:journal").Err())
		h.writeRow("1000", Insert)
	}
	if err := h.slots.filter.rebuild(t.Context(), time.Now().Add(time.Hour)); !errors.Is(err, errBuildLost) {
		t.Errorf("got %v", err)
	}
	h.expectVersion("1000", 1)
}
