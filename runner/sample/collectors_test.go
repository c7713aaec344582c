package sample

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/cachequake/cachequake/internal/backend"
	"github.com/cachequake/cachequake/internal/record"
)

// restartingCache returns serverCounts in order, where a decrease is a restart. Like a real backend,
// it keeps the total across restarts in the state of each counter reader.
type restartingCache struct {
	backend.CacheBackend
	serverCounts []int64
}

func (c *restartingCache) NewCounterReader() func(context.Context) (map[record.Signal]int64, error) {
	var previousCount, offset int64
	return func(context.Context) (map[record.Signal]int64, error) {
		count := c.serverCounts[0]
		if c.serverCounts = c.serverCounts[1:]; count < previousCount {
			offset += previousCount
		}
		previousCount = count
		return map[record.Signal]int64{record.RedisHits: offset + count}, nil
	}
}

func TestCacheCollectorReusesOneReaderAcrossARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sampler := runSampler(t, 350*millisecond, NewCacheCollector(&restartingCache{serverCounts: []int64{500, 540, 5, 25}}))
		expectSeries(t, sampler.Series()[record.RedisHits], [][2]int64{{0, 0}, {100, 40}, {200, 45}, {300, 65}})
	})
}
