package strategies

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"
)

// missRecorder records every miss, so that a test can tell when its readers have started or joined a load.
type missRecorder struct {
	mu     sync.Mutex
	misses []*Miss
}

func (r *missRecorder) wrapResolver(next Resolver) Resolver {
	return func(ctx context.Context, miss *Miss) (Answer, error) {
		r.mu.Lock()
		r.misses = append(r.misses, miss)
		r.mu.Unlock()
		return next(ctx, miss)
	}
}

// countWaiters counts the callers that have started or joined a load, and have not cancelled.
func (r *missRecorder) countWaiters() (count int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, miss := range r.misses {
		count += int(miss.waiterCount.Load())
	}
	return count
}

func (h *harness) waitForWaiters(want int) {
	h.Helper()
	h.waitUntil(fmt.Sprintf("%d callers wait for a load", want), func() bool { return h.misses.countWaiters() == want })
}

// lockCountingClient counts the completed attempts to acquire a lock.
type lockCountingClient struct {
	redis.UniversalClient
	attemptCount atomic.Int64
}

func (c *lockCountingClient) SetArgs(ctx context.Context, key string, value any, args redis.SetArgs) *redis.StatusCmd {
	defer c.attemptCount.Add(1)
	return c.UniversalClient.SetArgs(ctx, key, value, args)
}

func withLockCounting(t testing.TB) func(*Config) {
	return func(c *Config) { c.Redis = &lockCountingClient{UniversalClient: connectRedis(t, sharedRedis)} }
}

// waitForLockAttempts requires the option withLockCounting.
func (h *harness) waitForLockAttempts(want int) {
	h.Helper()
	client := h.config.Redis.(*lockCountingClient)
	h.waitUntil(fmt.Sprintf("there are %d lock attempts", want), func() bool { return client.attemptCount.Load() >= int64(want) })
}

// waitForPendingRefreshes waits until this many refreshes are queued, running or in backoff, over all processes.
func (h *harness) waitForPendingRefreshes(want int) {
	h.Helper()
	h.waitUntil(fmt.Sprintf("%d refreshes are pending", want), func() bool {
		count := 0
		for _, c := range h.instances {
			count += countPendingRefreshes(c)
		}
		if h.updater != nil {
			count += countPendingRefreshes(h.updater)
		}
		return count == want
	})
}

func countPendingRefreshes(c *Cache) int {
	pool := c.slots.pool
	pool.mu.Lock()
	defer pool.mu.Unlock()
	return len(pool.pending)
}
