package redis

import (
	"context"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachequake/cachequake/internal/backend"
)

// pauseEpochMillis is a Unix time centuries in the future. A paused key expires at this time plus its TTL. So it
// survives the warm-up, Redis stores its original TTL, and a volatile policy can still evict it.
const pauseEpochMillis = 20_000_000_000_000

// pauseScript skips integer values: a rate limiter's counter must expire, or it would reject the warm-up indefinitely.
const pauseScript = `
local ttl = redis.call('pttl', KEYS[1])
if ttl > 0 and redis.call('pexpiretime', KEYS[1]) < tonumber(ARGV[1]) and redis.call('object', 'encoding', KEYS[1]) ~= 'int' then
	return redis.call('pexpireat', KEYS[1], string.format('%.0f', ARGV[1] + ttl))
end
return 0`

// endMarkerChannel gets one message after the last keyspace event.
const endMarkerChannel = "cachequake:drained"

func (k *keyEditor) PauseTTLs(ctx context.Context, action func() error) (backend.PausedTTLs, error) {
	admin := k.client(0)
	scriptSHA, err := admin.ScriptLoad(ctx, pauseScript).Result()
	if err != nil {
		return backend.PausedTTLs{}, err
	}
	pauseEntries := func(entries []backend.CacheEntry) error {
		_, err := k.pipelineCommands(ctx, entries, func(entry backend.CacheEntry) []any {
			return []any{"evalsha", scriptSHA, 1, entry.Name, pauseEpochMillis}
		})
		return err
	}
	// The existing flags are kept, because the service may subscribe to keyspace events too.
	const setting = "notify-keyspace-events"
	originalConfig, err := admin.ConfigGet(ctx, setting).Result()
	if err != nil {
		return backend.PausedTTLs{}, err
	}
	defer admin.ConfigSet(ctx, setting, originalConfig[setting])
	events := admin.PSubscribe(ctx, "__keyevent@*__:expire", endMarkerChannel)
	defer events.Close()
	if _, err := events.Receive(ctx); err != nil {
		return backend.PausedTTLs{}, err
	}
	if err := admin.ConfigSet(ctx, setting, originalConfig[setting]+"Eg").Err(); err != nil {
		return backend.PausedTTLs{}, err
	}
	consumerErr := make(chan error, 1)
	go func() {
		consumerErr <- consumeEvents(events.Channel(redis.WithChannelSize(64*batchSize)), pauseEntries)
	}()

	// Keys that the service cached during its start-up raised no event.
	existingEntries, err := k.ListEntries(ctx)
	if err != nil {
		return backend.PausedTTLs{}, err
	}
	if err := pauseEntries(existingEntries); err != nil {
		return backend.PausedTTLs{}, err
	}
	if err := action(); err != nil {
		return backend.PausedTTLs{}, err
	}
	if err := admin.Publish(ctx, endMarkerChannel, "").Err(); err != nil {
		return backend.PausedTTLs{}, err
	}
	select {
	case err = <-consumerErr:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		return backend.PausedTTLs{}, err
	}
	return k.listPaused(ctx, len(existingEntries))
}

// consumeEvents pauses the key of each event, in batches, until the end marker arrives.
func consumeEvents(events <-chan *redis.Message, pauseEntries func([]backend.CacheEntry) error) error {
	var batch []backend.CacheEntry
	for event := range events {
		if event.Channel == endMarkerChannel {
			return pauseEntries(batch)
		}
		entry := backend.CacheEntry{CacheKey: backend.CacheKey{Name: event.Payload}}
		if _, err := fmt.Sscanf(event.Channel, "__keyevent@%d", &entry.Database); err != nil {
			return err
		}
		if batch = append(batch, entry); len(events) == 0 || len(batch) == batchSize {
			if err := pauseEntries(batch); err != nil {
				return err
			}
			batch = batch[:0]
		}
	}
	return nil
}

func (k *keyEditor) listPaused(ctx context.Context, keyCountBefore int) (backend.PausedTTLs, error) {
	entries, err := k.ListEntries(ctx)
	if err != nil {
		return backend.PausedTTLs{}, err
	}
	serverNow, err := k.toServerClock(ctx, time.Now())
	paused := backend.PausedTTLs{KeyCountBefore: keyCountBefore, KeyCountAfter: len(entries)}
	for _, entry := range entries {
		startMillis := int64(pauseEpochMillis)
		if entry.ExpiryMillis < pauseEpochMillis {
			if startMillis = serverNow.UnixMilli(); entry.ExpiryMillis <= startMillis {
				continue
			}
		}
		// A TTL of centuries would overflow a Duration.
		ttl := time.Duration(min(entry.ExpiryMillis-startMillis, maxTTL.Milliseconds())) * time.Millisecond
		paused.Entries = append(paused.Entries, backend.PausedEntry{CacheKey: entry.CacheKey, TTL: ttl})
	}
	return paused, err
}

const maxTTL = 200 * 365 * 24 * time.Hour

func (k *keyEditor) ResumeTTLs(ctx context.Context, origin time.Time, paused []backend.PausedEntry) error {
	origin, err := k.toServerClock(ctx, origin)
	if err != nil {
		return err
	}
	entries := make([]backend.CacheEntry, len(paused))
	for i, entry := range paused {
		entries[i] = backend.CacheEntry{CacheKey: entry.CacheKey, ExpiryMillis: origin.Add(entry.TTL).UnixMilli()}
	}
	_, err = k.pipelineCommands(ctx, entries, func(entry backend.CacheEntry) []any { return []any{"pexpireat", entry.Name, entry.ExpiryMillis} })
	return err
}
