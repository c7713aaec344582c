package strategies

import (
	"context"
	"crypto/rand"
	"errors"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

var errLockHeld = errors.New("another caller holds the lock")

// lockClient acquires and releases locks in Redis. They prevent duplicate work and protect no data: after a failover, an
// eviction or a load longer than the TTL there are two holders, which only causes a second load.
type lockClient struct {
	cache *Cache
	// dialect is the first compare-and-delete command that the server has not rejected.
	dialect atomic.Int32
}

const (
	redisDelex    = iota // Redis 8.4 and later
	valkeyDelifeq        // Valkey 9.0 and later
	luaScript
)

var releaseScript = redis.NewScript(`
if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('DEL', KEYS[1]) end
return 0`)

// computeLockTTL returns a TTL longer than a load that has to queue.
func computeLockTTL(c Config) time.Duration { return max(2*time.Second, 4*c.LoadTime) }

// acquire returns the token that releases the lock, or errLockHeld. A ttl of zero means no expiry.
func (l *lockClient) acquire(ctx context.Context, key string, ttl time.Duration) (string, error) {
	// A command that is cancelled in flight could acquire the lock with no caller left to release it.
	ctx = context.WithoutCancel(ctx)
	token := rand.Text()
	var holder string
	err := l.cache.UseRedis(func() (err error) {
		// GET returns the holder's token, so that a command that the client retried recognises its own lock.
		holder, err = l.cache.config.Redis.SetArgs(ctx, key, token, redis.SetArgs{Mode: "NX", Get: true, TTL: ttl}).Result()
		return ignoreNil(err)
	})
	if err == nil && holder != "" && holder != token {
		err = errLockHeld
	}
	return token, err
}

// release deletes the lock only if it still has this token. If Redis fails, the lock expires with its TTL.
func (l *lockClient) release(ctx context.Context, key, token string) {
	ctx = context.WithoutCancel(ctx)
	client := l.cache.config.Redis
	_ = l.cache.UseRedis(func() error {
		for {
			var err error
			dialect := l.dialect.Load()
			switch dialect {
			case redisDelex:
				err = client.DelExArgs(ctx, key, redis.DelExArgs{Mode: "IFEQ", MatchValue: token}).Err()
			case valkeyDelifeq:
				command := redis.NewIntCmd(ctx, "delifeq", key, token)
				command.SetFirstKeyPos(1)
				err = client.Process(ctx, command)
			default:
				return releaseScript.Run(ctx, client, []string{key}, token).Err()
			}
			if !isUnknownCommand(err) {
				return err
			}
			l.dialect.CompareAndSwap(dialect, dialect+1)
		}
	})
}

// releaseUnchecked reproduces a common bug: it deletes the lock without checking its current holder.
func (l *lockClient) releaseUnchecked(ctx context.Context, key, token string) {
	_ = l.cache.UseRedis(func() error {
		holder, err := l.cache.config.Redis.GetDel(context.WithoutCancel(ctx), key).Result()
		if err == nil && holder != token {
			l.cache.config.Observer.Count(LockStolen)
		}
		return ignoreNil(err)
	})
}

func isUnknownCommand(err error) bool { return redis.HasErrorPrefix(err, "unknown command") }
