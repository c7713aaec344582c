package strategies

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/redis/go-redis/v9"

	"github.com/cachequake/cachequake/internal/wait"
)

// redisFilter is one filter for all instances: a bit field, or a filter of the RedisBloom module.
// Both read as all zeros if Redis has lost them, so every lookup also checks a sentinel that is always set.
type redisFilter struct {
	cache          *Cache
	geometry       filterGeometry
	requestRebuild func()
	// The keys share a hash tag. metadataKey holds the filter's build time and key count.
	// journalKey is the rebuild's lock, and lists the keys inserted during the rebuild.
	activeKey, metadataKey, journalKey string
	cellType                           string
	// isModuleEnabled stays set until the server rejects a BF command as unknown.
	isModuleEnabled atomic.Bool
}

// sentinelItem is always present in a filter of the module.
const sentinelItem = "\x00built"

func newRedisFilter(c *Cache, geometry filterGeometry, tryModule bool, requestRebuild func()) *redisFilter {
	key := c.config.Namespace + "{filter}"
	f := &redisFilter{
		cache: c, geometry: geometry, requestRebuild: requestRebuild, cellType: "u" + strconv.FormatUint(geometry.cellBits, 10),
		activeKey: key, metadataKey: key + ":facts", journalKey: key + ":journal",
	}
	f.isModuleEnabled.Store(tryModule)
	return f
}

// detectModule reports whether to use the BF commands, and probes the server unless it has already rejected one.
func (f *redisFilter) detectModule(ctx context.Context) bool {
	if f.isModuleEnabled.Load() && isUnknownCommand(f.cache.config.Redis.BFExists(ctx, f.activeKey, sentinelItem).Err()) {
		f.isModuleEnabled.Store(false)
	}
	return f.isModuleEnabled.Load()
}

func (f *redisFilter) testKey(ctx context.Context, key string) (mayExist, known bool) {
	err := f.cache.UseRedis(func() (err error) {
		if f.isModuleEnabled.Load() {
			mayExist, known, err = f.testModule(ctx, key)
			if !isUnknownCommand(err) {
				return err
			}
			f.isModuleEnabled.Store(false)
		}
		mayExist, known, err = f.testBitField(ctx, key)
		return err
	})
	if err == nil && !known {
		f.requestRebuild()
	}
	return mayExist, known
}

func (f *redisFilter) testModule(ctx context.Context, key string) (mayExist, known bool, err error) {
	found, err := f.cache.config.Redis.BFMExists(ctx, f.activeKey, sentinelItem, key).Result()
	if err != nil {
		return true, false, err
	}
	return found[1], found[0], nil
}

func (f *redisFilter) testBitField(ctx context.Context, key string) (mayExist, known bool, err error) {
	var cellType any = f.cellType
	args := append(make([]any, 0, 5+3*f.geometry.hashCount), "bitfield_ro", f.activeKey, "get", cellType, 0)
	hash := xxhash.Sum64String(key)
	for i := range f.geometry.hashCount {
		args = append(args, "get", cellType, f.geometry.computeCellIndex(hash, i)*f.geometry.cellBits)
	}
	command := redis.NewIntSliceCmd(ctx, args...)
	if err := f.cache.config.Redis.Process(ctx, command); err != nil {
		return true, false, err
	}
	counts := command.Val()
	for _, count := range counts[1:] {
		if count == 0 {
			return false, counts[0] != 0, nil
		}
	}
	return true, counts[0] != 0, nil
}

// updateFilterScript is filterChange.computeDelta and cellArray.updateKey in Redis. It never creates a filter, since
// that would hold only the added key.
// KEYS: filter, metadata, journal. ARGV: op, key, start time, cell type, the cells' offsets.
var updateFilterScript = redis.NewScript(`
local op, key, cellType = ARGV[1], ARGV[2], ARGV[4]
if op ~= 'remove' then redis.call('RPUSHX', KEYS[3], key) end
local kind = redis.call('TYPE', KEYS[1]).ok
if kind == 'none' then return 0 end
local built = tonumber(redis.call('HGET', KEYS[2], 'built'))
local predatesWrite = built and built < tonumber(ARGV[3])
if (op == 'confirm' and predatesWrite) or (op == 'remove' and not predatesWrite) then return 0 end
local delta = op == 'remove' and -1 or 1
if kind ~= 'string' then
  if delta > 0 then redis.call('BF.ADD', KEYS[1], key) end
  return 1
end
local counts = {}
for i = 5, #ARGV do
  counts[i] = redis.call('BITFIELD', KEYS[1], 'GET', cellType, ARGV[i])[1]
  if delta < 0 and counts[i] == 0 then return 0 end
end
for i = 5, #ARGV do
  if counts[i] < 15 then redis.call('BITFIELD', KEYS[1], 'OVERFLOW', 'SAT', 'INCRBY', cellType, ARGV[i], delta) end
end
if built then redis.call('HINCRBY', KEYS[2], 'keys', delta) end
return 1`)

func (f *redisFilter) applyChange(ctx context.Context, change filterChange) error {
	return f.applyChangeToKeys(ctx, []string{f.activeKey, f.metadataKey, f.journalKey}, change)
}

func (f *redisFilter) applyChangeToKeys(ctx context.Context, keys []string, change filterChange) error {
	args := []any{string(change.op), change.key, change.start.UnixMilli(), f.cellType}
	hash := xxhash.Sum64String(change.key)
	for i := range f.geometry.hashCount {
		args = append(args, f.geometry.computeCellIndex(hash, i)*f.geometry.cellBits)
	}
	return updateFilterScript.Run(ctx, f.cache.config.Redis, keys, args...).Err()
}

func (f *redisFilter) estimateFalsePositiveRate(ctx context.Context) (float64, bool) {
	if f.detectModule(ctx) {
		return f.estimateModuleRate(ctx)
	}
	keys, err := f.cache.config.Redis.HGet(ctx, f.metadataKey, "keys").Int64()
	return f.geometry.computeFalsePositiveRate(keys), err == nil
}

// estimateModuleRate queries the geometry, which the module chooses. The module adds a sub-filter when one is full.
func (f *redisFilter) estimateModuleRate(ctx context.Context) (float64, bool) {
	lines, err := f.cache.config.Redis.Do(ctx, "bf.debug", f.activeKey).StringSlice()
	if err != nil || len(lines) < 2 {
		return 0, false
	}
	rejectionRate := 1.0
	for _, line := range lines[1:] {
		var geometry filterGeometry
		var ignored, keys int64
		if _, err := fmt.Sscanf(line, "bytes:%d bits:%d hashes:%d hashwidth:%d capacity:%d size:%d",
			&ignored, &geometry.cellCount, &geometry.hashCount, &ignored, &ignored, &keys); err != nil {
			return 0, false
		}
		rejectionRate *= 1 - geometry.computeFalsePositiveRate(keys)
	}
	return 1 - rejectionRate, true
}

// computeTargetErrorRate converts the geometry to the error rate that BF.RESERVE takes instead of a size.
func (f *redisFilter) computeTargetErrorRate() float64 {
	return math.Min(f.geometry.computeFalsePositiveRate(int64(f.geometry.capacity)), 0.99)
}

// open builds the filter, or waits for the instance that is building it. If Redis is down it starts without one.
func (f *redisFilter) open(ctx context.Context) error {
	const pollInterval = 20 * time.Millisecond
	return wait.Poll(ctx, pollInterval, func() (done bool, err error) {
		switch err := f.rebuild(ctx, time.Time{}); {
		case isRebuildRace(err):
			return false, nil
		case err != nil && ctx.Err() == nil && f.cache.config.Redis.Exists(ctx, f.activeKey).Err() != nil:
			return true, nil
		default:
			return true, err
		}
	})
}
