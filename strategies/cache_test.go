package strategies

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

func TestNoneIsPlainCacheAside(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "none")
	if h.expectVersion("1", 1).Hit || !h.expectVersion("1", 1).Hit {
		t.Error("want a miss and then a hit")
	}
	h.expectLoadCount(1)
	if ttl := h.getTTL(h.RedisKey("1")); ttl < 59*time.Minute || ttl > time.Hour+time.Millisecond {
		t.Errorf("TTL %v", ttl)
	}
	h.writeRow("1", Update)
	h.expectVersion("1", 2)
	h.writeRow("1", Delete)
	h.expectError("1", ErrAbsent)
	h.expectError("1", ErrAbsent)
	h.expectLoadCount(4)
	h.expectVersion("2", 1)
	h.Rekey(h.config.Prefix + "next:")
	h.expectVersion("2", 1)
	h.expectLoadCount(6)
}

func TestInvalidEntryIsReplaced(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "none")
	h.requireNoError(h.config.Redis.Set(t.Context(), h.RedisKey("1"), `{"written by": "an older version"}`, 0).Err())
	h.expectVersion("1", 1)
	h.expectVersion("1", 1)
	h.expectLoadCount(1)
}

func TestOnTimeoutControlsAbandonedLoad(t *testing.T) {
	t.Parallel()
	for _, strategy := range []string{"none", "singleflight", "mutex"} {
		for mode, cached := range map[OnTimeout]bool{OnTimeoutCancel: false, OnTimeoutDiscard: false, OnTimeoutFill: true} {
			loads := make(chan context.Context, 1)
			h := startHarness(t, strategy, func(c *Config) { c.OnTimeout, c.Source = mode, spySource{c.Source, loads} })
			release := h.db.blockLoads()
			type traceID struct{}
			ctx, cancel := context.WithCancel(context.WithValue(t.Context(), traceID{}, "caller"))
			wait := h.startReads(ctx, 1, "1")
			load := <-loads
			cancel()
			if err := wait()[0].err; !errors.Is(err, context.Canceled) {
				t.Errorf("%s, %s: the caller got %v", strategy, mode, err)
			}
			if cancelled := load.Err() != nil; cancelled != (mode == OnTimeoutCancel) || load.Value(traceID{}) != "caller" {
				t.Errorf("%s, %s: cancelled %v, value %v", strategy, mode, cancelled, load.Value(traceID{}))
			}
			if mode != OnTimeoutCancel {
				release()
			}
			h.goroutines.Wait()
			if h.keyExists(h.RedisKey("1")) != cached {
				t.Errorf("%s, %s: cached is not %v", strategy, mode, cached)
			}
		}
	}
}

// spySource sends the context of each load to a channel.
type spySource struct {
	Source
	loads chan<- context.Context
}

func (s spySource) Load(ctx context.Context, key string) (Row, error) {
	s.loads <- ctx
	return s.Source.Load(ctx, key)
}

func TestDeleteOnErrorDeletesValidEntry(t *testing.T) {
	t.Parallel()
	for _, deleteOnError := range []bool{false, true} {
		h := startHarness(t, "none", func(c *Config) { c.DeleteOnError = deleteOnError })
		h.db.setError(errDatabaseDown)
		release, wait := h.startBlockedRead("1")
		h.requireNoError(h.Prime(t.Context(), time.Now(), []Primed{{Key: "1"}}))
		release()
		wait()
		if h.keyExists(h.RedisKey("1")) == deleteOnError {
			t.Errorf("DeleteOnError=%v: want the entry to be deleted if and only if it is true", deleteOnError)
		}
	}
}

func TestFailedCommitStillInvalidates(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "none")
	h.expectVersion("1", 1)
	ctx, cancel := context.WithCancel(t.Context())
	err := h.Write(ctx, "1", Update, func(ctx context.Context) error {
		cancel()
		return errors.Join(h.db.newCommit("1", Update)(ctx), ctx.Err())
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	h.expectVersion("1", 2)
}

func withoutRedis(t testing.TB) func(*Config) {
	return func(c *Config) {
		c.Redis = redis.NewUniversalClient(sharedRedis)
		if err := c.Redis.Close(); err != nil {
			t.Fatalf("%v", err)
		}
	}
}

func TestEveryMitigationStartsAndReadsWithoutRedis(t *testing.T) {
	t.Parallel()
	for _, strategy := range listEveryMitigation() {
		h := startHarness(t, strategy, withoutRedis(t))
		h.expectVersion("1", 1)
		h.expectError("101", ErrAbsent)
		if err := h.Write(t.Context(), "1", Update, h.db.newCommit("1", Update)); (err == nil) != h.strategy.Has("retry-invalidation") {
			t.Errorf("%s: a write that could not invalidate returned %v", strategy, err)
		}
	}
}

// listEveryMitigation returns each mitigation alone, and the variants that use Redis differently.
func listEveryMitigation() []string {
	all := []string{"none", "bloom(store=redis)", "counting-bloom(store=redis)", "rate-limit(scope=shared)"}
	for _, m := range Builtin() {
		if len(m.Needs) > 0 {
			m.Name = m.Needs[0] + "+" + m.Name
		}
		all = append(all, m.Name)
	}
	return all
}

func TestPrimeCountsAgesFromTheOrigin(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "none")
	origin := time.Now().Add(10 * time.Minute)
	h.requireNoError(h.Prime(t.Context(), origin, []Primed{{Key: "1"}, {Key: "2", Age: 0.5}, {Key: "3", Age: 1}}))
	for key, want := range map[string]time.Duration{"1": 70 * time.Minute, "2": 40 * time.Minute, "3": 10 * time.Minute} {
		if got := h.getTTL(h.RedisKey(key)).Round(time.Minute); got != want {
			t.Errorf("row %s has %v, want %v", key, got, want)
		}
	}
	h.expectLoadCount(0)
}

func TestExpireAndEvictAreDifferentEvents(t *testing.T) {
	t.Parallel()
	for strategy, outlivesExpiry := range map[string]bool{"none": false, "logical-expiry": true, "double-cache": true, "never-expire": true} {
		h := startHarness(t, strategy)
		h.requireNoError(h.Preheat(t.Context(), []string{"1", "2", "101"}))
		h.expectLoadCount(3)
		h.expireRows("1")
		if n, err := h.Evict(t.Context(), []string{"2", "3"}); n != 1 || err != nil {
			t.Errorf("%s: evicted %d, %v", strategy, n, err)
		}
		if h.expectVersion("1", 1).Hit != outlivesExpiry || h.expectVersion("2", 1).Hit {
			t.Errorf("%s: want a hit after expiry to be %v, and a miss after eviction", strategy, outlivesExpiry)
		}
	}
}

func TestValidateAcceptsOnlyCanonicalIDs(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "validate", func(c *Config) { c.MaxID = 200 })
	for _, key := range []string{"", "0", "-1", "+7", "007", "7 ", "201", "1e2", "七", "99999999999999999999"} {
		h.expectError(key, ErrInvalid)
	}
	if err := h.Write(t.Context(), "201", Insert, h.db.newCommit("201", Insert)); !errors.Is(err, ErrInvalid) {
		t.Errorf("insert: %v", err)
	}
	h.expectLoadCount(0)
	h.expectVersion("7", 1)
	h.expectError("200", ErrAbsent)
}

func TestNullCache(t *testing.T) {
	t.Parallel()
	for strategy, staysAbsent := range map[string]bool{"null-cache": false, "null-cache+never-expire": false, "null-cache(on_insert=keep)": true} {
		h := startHarness(t, strategy)
		if h.expectError("101", ErrAbsent).Hit || !h.expectError("101", ErrAbsent).Hit {
			t.Error("want a miss and then a hit")
		}
		h.expectLoadCount(1)
		if ttl := h.getTTL(h.RedisKey("101")); ttl <= 0 || ttl > time.Minute+time.Millisecond {
			t.Errorf("%s: the marker's TTL is %v", strategy, ttl)
		}
		h.writeRow("101", Insert)
		if staysAbsent {
			h.expectError("101", ErrAbsent)
			h.expireRows("101")
		}
		h.expectVersion("101", 1)
	}
}

func TestJitterIsSymmetricAboutTheTTL(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "jitter(spread=0.25)")
	var sum, minTTL, maxTTL time.Duration = 0, Forever, 0
	for range 10_000 {
		ttl := h.buildFill("1", Entry{}, time.Now(), 0).TTL
		sum, minTTL, maxTTL = sum+ttl, min(minTTL, ttl), max(maxTTL, ttl)
	}
	if mean := sum / 10_000; mean.Round(time.Minute) != time.Hour || minTTL.Round(time.Minute) != 45*time.Minute || maxTTL.Round(time.Minute) != 75*time.Minute {
		t.Errorf("mean %v, from %v to %v", mean, minTTL, maxTTL)
	}
	h.expectError("101", ErrAbsent)
	if h.keyExists(h.RedisKey("101")) {
		t.Error("jitter gave an absent row a TTL")
	}
}
