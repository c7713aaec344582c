package strategies

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachequake/cachequake/internal/wait"
)

var errBuildLost = errors.New("the filter was lost from Redis while it was being built")

func isRebuildRace(err error) bool {
	return errors.Is(err, errLockHeld) || errors.Is(err, errBuildLost)
}

// buildTTL is how long a rebuild's keys outlive a crashed builder. A running builder renews them.
const buildTTL = 5 * time.Second

// claimBuildScript creates the journal, with the builder's token at its head.
// KEYS: filter, metadata, journal. ARGV: token, TTL, the build time after which no rebuild is needed.
var claimBuildScript = redis.NewScript(`
local built = tonumber(redis.call('HGET', KEYS[2], 'built')) or 0
if redis.call('EXISTS', KEYS[1]) == 1 and built > tonumber(ARGV[3]) then return 'built' end
if redis.call('EXISTS', KEYS[3]) == 1 then return 'taken' end
redis.call('RPUSH', KEYS[3], ARGV[1])
redis.call('PEXPIRE', KEYS[3], ARGV[2])
return 'claimed'`)

// renewBuildScript extends the TTLs of the journal and the staging filter or, with a TTL of 0, deletes them. KEYS:
// journal, staging.
var renewBuildScript = redis.NewScript(`
if redis.call('LINDEX', KEYS[1], 0) == ARGV[1] then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end
return redis.call('PEXPIRE', KEYS[2], ARGV[2])`)

// finishBuildScript returns the inserts not yet applied to the staging filter or, if there are none, activates it.
// KEYS: filter, metadata, journal, staging. ARGV: token, applied insert count, current time, key count.
var finishBuildScript = redis.NewScript(`
if redis.call('LINDEX', KEYS[3], 0) ~= ARGV[1] or redis.call('EXISTS', KEYS[4]) == 0 then return false end
local inserts = redis.call('LRANGE', KEYS[3], ARGV[2] + 1, -1)
if #inserts > 0 then return inserts end
redis.call('HSET', KEYS[2], 'built', ARGV[3], 'keys', ARGV[4])
redis.call('RENAME', KEYS[4], KEYS[1])
redis.call('PERSIST', KEYS[1])
redis.call('DEL', KEYS[3])
return {}`)

// rebuild builds a staging filter while the active one serves, and swaps them when the staging filter has every insert.
func (f *redisFilter) rebuild(ctx context.Context, skipIfBuiltAfter time.Time) error {
	client, token := f.cache.config.Redis, rand.Text()
	keys := []string{f.activeKey, f.metadataKey, f.journalKey}
	claim, err := claimBuildScript.Run(ctx, client, keys, token, buildTTL.Milliseconds(), skipIfBuiltAfter.UnixMilli()).Text()
	switch {
	case err != nil || claim == "built":
		return err
	case claim == "taken":
		return errLockHeld
	}
	stagingKey := f.activeKey + ":" + token
	defer f.startBuildRenewal(ctx, token, stagingKey)()

	upload := f.uploadBitField
	if f.detectModule(ctx) {
		upload = f.uploadToModule
	}
	keyCount, err := upload(ctx, stagingKey)
	if err != nil || keyCount == 0 { // an empty filter would reject every key, so none is activated
		return err
	}
	for appliedCount := int64(0); ; {
		inserts, err := finishBuildScript.Run(ctx, client, append(keys, stagingKey), token, appliedCount, time.Now().UnixMilli(), keyCount+appliedCount).StringSlice()
		if errors.Is(err, redis.Nil) {
			return errBuildLost
		}
		if err != nil || len(inserts) == 0 {
			return err
		}
		unusedKey := stagingKey + ":none" // the staging filter has neither metadata nor a journal
		for _, key := range inserts {
			if err := f.applyChangeToKeys(ctx, []string{stagingKey, unusedKey, unusedKey}, filterChange{op: filterAdd, key: key}); err != nil {
				return err
			}
			appliedCount++
		}
	}
}

// startBuildRenewal renews the TTLs of a rebuild's keys. The returned function stops that, and deletes the remaining keys.
func (f *redisFilter) startBuildRenewal(ctx context.Context, token, stagingKey string) (release func()) {
	renewKeys := func(ctx context.Context, ttl time.Duration) {
		// If this fails, the keys expire and finishBuildScript rejects the build.
		renewBuildScript.Run(ctx, f.cache.config.Redis, []string{f.journalKey, stagingKey}, token, ttl.Milliseconds())
	}
	renewalCtx, stop := context.WithCancel(ctx)
	f.cache.Go(func(context.Context) {
		for wait.Sleep(renewalCtx, buildTTL/4) == nil {
			renewKeys(renewalCtx, buildTTL)
		}
	})
	return func() {
		stop()
		renewKeys(context.WithoutCancel(ctx), 0)
	}
}

func (f *redisFilter) uploadBitField(ctx context.Context, stagingKey string) (int64, error) {
	filter := newCellArray(f.geometry)
	if err := f.cache.source.Keys(ctx, 0, func(key string) { filter.updateKey(key, 1) }); err != nil {
		return 0, fmt.Errorf("listing the keys for the filter: %w", err)
	}
	return filter.keyCount.Load(), f.cache.config.Redis.Set(ctx, stagingKey, filter.encodeBitField(), buildTTL).Err()
}

func (f *redisFilter) uploadToModule(ctx context.Context, stagingKey string) (keyCount int64, err error) {
	client := f.cache.config.Redis
	if _, err := client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		pipe.BFReserve(ctx, stagingKey, f.computeTargetErrorRate(), int64(f.geometry.capacity)+1) // one more, for sentinelItem
		pipe.PExpire(ctx, stagingKey, buildTTL)
		return nil
	}); err != nil {
		return 0, err
	}
	batch := []any{sentinelItem}
	flushBatch := func() {
		if err == nil && len(batch) > 0 {
			// After a flush of Redis, BF.MADD would silently create a filter of the small default capacity.
			err = client.BFInsert(ctx, stagingKey, &redis.BFInsertOptions{NoCreate: true}, batch...).Err()
		}
		batch = batch[:0]
	}
	if err := f.cache.source.Keys(ctx, 0, func(key string) {
		keyCount++
		if batch = append(batch, key); len(batch) == pipelineSize {
			flushBatch()
		}
	}); err != nil {
		return 0, fmt.Errorf("listing the keys for the filter: %w", err)
	}
	flushBatch()
	return keyCount, err
}
