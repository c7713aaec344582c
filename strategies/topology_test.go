package strategies

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/cachequake/cachequake/internal/provision/provisiontest"
	"github.com/cachequake/cachequake/scenarios"
)

// Together these strategies use every script, subscription and stream.
var redisHeavyStrategies = []string{
	"local-cache+bloom+null-cache+singleflight+mutex+lease+double-cache+queue-refresh(push=200ms,window=1ms)+rate-limit(scope=shared,rate=1000000)",
	"counting-bloom(store=redis)+mutex+logical-expiry+jitter+preheat(keys=10)",
	"bloom(store=redis)+never-expire+lease",
}

func TestMitigationsRecoverAfterRedisIsLost(t *testing.T) {
	t.Parallel()
	for _, topology := range []scenarios.Topology{scenarios.Single, scenarios.Sentinel, scenarios.Cluster} {
		t.Run(string(topology), func(t *testing.T) {
			t.Parallel()
			servers := provisiontest.StartRedis(t, topology)
			options := servers.RedisOptions()
			options.MaxRetries, options.DialerRetries = -1, 1
			client := must(connectRedis(t, options).AutoPipeline())
			var harnesses []*harness
			for _, strategy := range redisHeavyStrategies {
				h := startHarness(t, strategy, withInstances(2), func(c *Config) { c.Redis = client })
				h.exerciseAllPaths(20)
				harnesses = append(harnesses, h)
			}

			primaries := must(servers.RedisPrimaries(t.Context()))
			for _, node := range primaries {
				harnesses[0].requireNoError(node.Kill(t.Context()))
			}
			for _, h := range harnesses {
				h.requireNoError(h.db.newCommit("1000", Insert)(t.Context())) // an insert that the filters did not receive
				h.expectVersion("90", 1)
			}
			if topology != scenarios.Sentinel { // where the replica takes over
				for _, node := range primaries {
					harnesses[0].requireNoError(node.Restart(t.Context()))
				}
			}
			for _, h := range harnesses {
				h.waitUntil("Redis is available", func() bool { _, err := h.Evict(t.Context(), makeKeys(1, 100)); return err == nil })
			}
			for _, h := range harnesses {
				if topology != scenarios.Sentinel || h == harnesses[0] { // a filter in Redis survives in the replica
					h.waitForVersion("1000", 1)
				}
				h.exerciseAllPaths(40)
			}
		})
	}
}

// exerciseAllPaths sends a few rows, enough to reach every node of a Cluster, through each part of the read and write paths.
func (h *harness) exerciseAllPaths(first int) {
	h.Helper()
	for _, c := range h.instances {
		h.waitUntil("the filter rejects an absent key", func() bool {
			mayExist, known := c.slots.filter.testKey(context.Background(), "5000")
			return known && !mayExist
		})
	}
	if h.strategy.Has("local-cache") {
		channel := h.config.Namespace + "invalidations"
		h.waitUntil("both instances are subscribed", func() bool { return h.countSubscribers(channel) >= 2 })
	}
	for id := first; id < first+6; id++ {
		key, inserted := strconv.Itoa(id), strconv.Itoa(id+2000)
		h.waitUntil("the row is cached", func() bool { h.expectVersion(key, 1); return h.keyExists(h.RedisKey(key)) })
		h.waitForVersion(key, 1)
		h.expireRows(key)
		h.writeRow(key, Update)
		h.waitForVersion(key, 2)
		h.writeRow(inserted, Insert)
		h.waitForVersion(inserted, 1)
		h.writeRow(key, Delete)
		h.waitForVersion(key, 0)
	}
}

// countSubscribers counts the receivers of a message. In a Cluster they are all on the node of the channel's slot.
func (h *harness) countSubscribers(channel string) int64 {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	return h.config.Redis.Publish(ctx, channel, "").Val()
}
