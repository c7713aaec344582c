package strategies

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/cachequake/cachequake/internal/provision/provisiontest"
	"github.com/cachequake/cachequake/scenarios"
)

var errPartitioned = errors.New("the cache is unreachable")

// partition fails a client's commands while it is on. Redis keeps its data, and subscriptions stay open.
type partition struct {
	isOn atomic.Bool
	// allowsReads lets GET through, as a primary that has become a replica does.
	allowsReads bool
}

func (p *partition) applyToConfig(t *testing.T) func(*Config) {
	return func(c *Config) {
		c.Redis = connectRedis(t, sharedRedis)
		c.Redis.AddHook(p)
	}
}

func (p *partition) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, command redis.Cmder) error {
		if p.isOn.Load() && (!p.allowsReads || command.Name() != "get") {
			return errPartitioned
		}
		return next(ctx, command)
	}
}

func (*partition) DialHook(next redis.DialHook) redis.DialHook { return next }
func (*partition) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (h *harness) expectWriteError(key string, op Op, want error) {
	h.Helper()
	if err := h.Write(context.Background(), key, op, h.db.newCommit(key, op)); !errors.Is(err, want) {
		h.Fatalf("%s: write of %s = %v, want %v", h.strategy, key, err, want)
	}
}

func TestRetryInvalidationReachesEveryTier(t *testing.T) {
	t.Parallel()
	for _, others := range []string{
		"jitter", "local-cache", "lease+mutex", "null-cache", "never-expire", "double-cache+queue-refresh(window=1ms)",
		"bloom+local-cache+logical-expiry+singleflight",
	} {
		var link partition
		h := startHarness(t, "retry-invalidation(interval=1ms)+"+others, withInstances(2), link.applyToConfig(t))
		h.waitForVersion("1", 1)
		h.waitForVersion("2", 1)
		link.isOn.Store(true)
		h.writeRow("1", Update)
		h.writeRow("2", Update)
		h.writeRow("2", Delete)
		h.expectVersion("1", 2)
		h.expectError("2", ErrAbsent)
		link.isOn.Store(false)
		h.waitForVersion("1", 2)
		h.waitForVersion("2", 0)
		h.waitUntil("the row is cached again", func() bool { return h.expectVersion("1", 2).Hit })
	}
}

func TestWriteFailsWithoutRetryInvalidation(t *testing.T) {
	t.Parallel()
	var link partition
	h := startHarness(t, "none", link.applyToConfig(t))
	h.expectVersion("1", 1)
	link.isOn.Store(true)
	h.expectWriteError("1", Update, errPartitioned)
	link.isOn.Store(false)
	h.expectVersion("1", 1)
}

func TestRetryInvalidationBypassesOnlyPendingEntries(t *testing.T) {
	t.Parallel()
	link := partition{allowsReads: true}
	h := startHarness(t, "retry-invalidation", link.applyToConfig(t))
	h.expectVersion("1", 1)
	h.expectVersion("2", 1)
	link.isOn.Store(true)
	h.writeRow("1", Update)
	h.expectVersion("1", 2)
	h.expectVersion("2", 1)
	h.expectLoadCount(3)
}

func TestRetryInvalidationFailsWritesThatCannotBeRetried(t *testing.T) {
	t.Parallel()
	var link partition
	h := startHarness(t, "bloom+retry-invalidation(queue=2,interval=1m)", link.applyToConfig(t))
	link.isOn.Store(true)
	h.expectWriteError("500", Insert, errPartitioned)
	if h.db.versions["500"] != 0 {
		t.Error("a row was committed although the filter update failed")
	}
	if err := h.Write(t.Context(), "1", Update, func(context.Context) error { return errDatabaseDown }); !errors.Is(err, errDatabaseDown) {
		t.Errorf("a failed commit returned %v", err)
	}
	h.writeRow("2", Update)
	h.writeRow("2", Update)
	h.expectWriteError("3", Update, errPartitioned) // the queue is full
	h.requireNoError(h.Close())
	h.expectWriteError("2", Update, ErrClosed)
}

func TestRetryInvalidationCancelsALease(t *testing.T) {
	t.Parallel()
	var link partition
	h := startHarness(t, "retry-invalidation(interval=1ms)+lease", link.applyToConfig(t))
	release, wait := h.startBlockedRead("1")
	link.isOn.Store(true)
	h.writeRow("1", Update)
	link.isOn.Store(false)
	h.waitUntil("the lease is cancelled", func() bool { return !h.keyExists(h.RedisKey("1") + leaseSuffix) })
	release()
	wait()
	if h.keyExists(h.RedisKey("1")) {
		t.Error("the row from before the write was stored")
	}
}

func TestRetryInvalidationDoesNotWaitForAFrozenRedis(t *testing.T) {
	t.Parallel()
	servers := provisiontest.StartRedis(t, scenarios.Single)
	options := servers.RedisOptions()
	options.ContextTimeoutEnabled, options.ReadTimeout = true, -1
	h := startHarness(t, "retry-invalidation(timeout=20ms)+never-expire", withInstances(2), func(c *Config) { c.Redis = connectRedis(t, options) })
	h.waitForVersion("1", 1)
	node := servers.RedisNodes()[0]
	h.requireNoError(node.Freeze(t.Context()))
	h.writeRow("1", Update)
	h.expectVersion("1", 2)
	h.requireNoError(node.Thaw(t.Context()))
	h.waitForVersion("1", 2)
}
