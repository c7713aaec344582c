package strategies

import (
	"context"
	"errors"
	"fmt"
)

// Op is a kind of write.
type Op int

// The kinds of write.
const (
	Update Op = iota
	Insert
	Delete
)

// Write runs commit, which changes the row in the database, and then invalidates the row in the cache. It returns nil
// only when both are done; after any error other than ErrAbsent, ErrExists or ErrInvalid, the row may or may not have
// changed. commit returns ErrAbsent if there is no row to update or delete, and ErrExists if the row to insert already
// exists.
//
// With retry-invalidation, nil means that the commit is done and the invalidation is done or queued.
func (c *Cache) Write(ctx context.Context, key string, op Op, commit func(context.Context) error) error {
	return c.write(ctx, key, op, commit)
}

func (c *Cache) commitAndInvalidate(ctx context.Context, key string, op Op, commit func(context.Context) error) error {
	err := commit(ctx)
	if errors.Is(err, ErrAbsent) || errors.Is(err, ErrExists) {
		return err
	}
	// A commit that timed out may still have been applied, so neither its error nor the caller's cancellation skips this.
	if failure := c.invalidate(context.WithoutCancel(ctx), key, op); failure != nil {
		return errors.Join(err, fmt.Errorf("invalidating %q: %w", key, failure))
	}
	return err
}

// deleteEntry bypasses the RedisGuard slot: Redis is optional for a read, but an invalidation must be attempted.
func (c *Cache) deleteEntry(ctx context.Context, key string, _ Op) error {
	return c.config.Redis.Del(ctx, c.listKeysWithCopies(c.RedisKey(key))...).Err()
}
