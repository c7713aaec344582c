package strategies

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
)

// Answer is the result of a read.
type Answer struct {
	Row
	// Hit is set if Redis or a local cache served the read immediately, even with a null marker or a stale entry.
	Hit bool
	// Old is set if the row is known to be past its expiry, or a write may have replaced it. Do not cache it.
	Old bool
	// Degraded is set on a fallback response, which carries no row.
	Degraded bool
}

// Get reads a row. It returns when ctx ends, even if the load continues; only a Redis client that ignores contexts can
// block it for longer, up to that client's timeout.
func (c *Cache) Get(ctx context.Context, key string) (Answer, error) { return c.read(ctx, key) }

func (c *Cache) readThrough(ctx context.Context, key string) (Answer, error) {
	redisKey := c.RedisKey(key)
	entry, found, err := c.lookup(ctx, redisKey)
	if !found {
		return c.fallback(ctx, &Miss{Key: key, RedisKey: redisKey, RedisFailed: err != nil})
	}
	switch c.slots.Expiry(entry) {
	case Serve:
		return entry.toHit()
	case serveAndRefresh:
		c.slots.pool.submitRefresh(key, redisKey, new(entry))
		return Answer{Row: entry.Row, Hit: true, Old: true}, nil
	default:
		return c.fallback(ctx, &Miss{Key: key, RedisKey: redisKey, Held: new(entry)})
	}
}

func reloadWhenExpired(entry Entry) Decision {
	if entry.Expired() {
		return Reload
	}
	return Serve
}

// getEntry treats a value that is not a valid entry as a miss, so that the fill replaces it.
func (c *Cache) getEntry(ctx context.Context, redisKey string) (entry Entry, found bool, err error) {
	err = c.UseRedis(func() error {
		data, err := c.config.Redis.Get(ctx, redisKey).Bytes()
		entry, found = decodeEntry(data)
		return ignoreNil(err)
	})
	return entry, found, err
}

// ignoreNil drops the error with which the client reports that a key does not exist.
func ignoreNil(err error) error {
	if errors.Is(err, redis.Nil) {
		return nil
	}
	return err
}

// LookAgain returns a fresh entry other than miss.Held, if another caller has stored one since the miss.
// A caller that acquires a lock calls it before loading: the previous holder may have just filled the cache.
func (c *Cache) LookAgain(ctx context.Context, miss *Miss) (Entry, bool) {
	if miss.RedisFailed || miss.isForcedRefresh() {
		return Entry{}, false
	}
	entry, found, _ := c.lookup(ctx, miss.RedisKey)
	same := miss.Held != nil && entry.FreshUntil.Equal(miss.Held.FreshUntil)
	return entry, found && !same && !entry.Expired()
}

func (c *Cache) queryDatabase(ctx context.Context, miss *Miss) (Row, error) {
	return c.source.Load(ctx, miss.Key)
}

func (c *Cache) loadAndFill(ctx context.Context, miss *Miss) (Answer, error) {
	start := time.Now()
	row, err := c.load(ctx, miss)
	discarded := c.config.OnTimeout == OnTimeoutDiscard && miss.isAbandoned()
	// A loaded row is stored even if its caller cancels now.
	ctx = context.WithoutCancel(ctx)
	switch {
	case miss.RedisFailed:
	case isFailure(err) || discarded:
		if c.config.DeleteOnError && !errors.Is(err, ErrShed) {
			_ = c.deleteEntry(ctx, miss.Key, Delete) // the reproduced bug ignores this error too
		}
	default:
		entry := Entry{Row: row, Absent: err != nil, LoadTime: time.Since(start)}
		c.fillCache(ctx, miss, entry)
	}
	return Answer{Row: row, Old: miss.superseded}, err
}
