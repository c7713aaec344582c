package strategies

import (
	"context"
	"sync/atomic"
	"time"
)

// Miss is one attempt to get a row that the cache could not serve.
type Miss struct {
	Key      string
	RedisKey string
	// Held is the cached entry that was found but not served, if any.
	Held *Entry
	// RedisFailed is set if the lookup failed. Locks and the fill are then skipped: each would wait for the same timeout,
	// and use the time that the caller has left for the database.
	RedisFailed bool
	// Background is set on a refresh for which no caller is waiting.
	Background bool
	// Wanted ends when the last caller has timed out or cancelled, regardless of OnTimeout. It is set from the Lock slot on.
	Wanted context.Context

	waiterCount atomic.Int32
	lease       string
	superseded  bool      // a concurrent write may have made the row stale, so it was not stored
	freshUntil  time.Time // of the entry that was stored
}

func (m *Miss) isAbandoned() bool { return !m.Background && m.waiterCount.Load() == 0 }

// isForcedRefresh reports whether this is a refresh that must load even if the cache has a fresh entry.
func (m *Miss) isForcedRefresh() bool { return m.Background && m.Held == nil }

// isEarlyRefresh reports whether m.Held is still fresh, so that the caller need not wait for another caller's load.
func (m *Miss) isEarlyRefresh() bool { return m.Held != nil && !m.Held.Expired() }

// inFlightLoad resolves a miss on a separate goroutine, so that callers can join and cancel independently.
type inFlightLoad struct {
	miss            *Miss
	cancel          context.CancelFunc
	done            chan struct{}
	response        Answer
	err             error
	failedAbandoned bool // it failed after every caller had cancelled, possibly for that reason
}

// startLoad starts resolve with the caller as the only waiter. onDone is called before any waiter wakes.
func (c *Cache) startLoad(caller context.Context, miss *Miss, resolve Resolver, onDone func()) (*inFlightLoad, error) {
	if err := caller.Err(); err != nil && c.config.OnTimeout == OnTimeoutCancel {
		return nil, err
	}
	load := &inFlightLoad{miss: miss, done: make(chan struct{})}
	var ctx context.Context = detachedContext{Context: c.lifetime, values: context.WithoutCancel(caller)}
	miss.Wanted, load.cancel = context.WithCancel(ctx)
	if c.config.OnTimeout == OnTimeoutCancel {
		ctx = miss.Wanted
	}
	miss.waiterCount.Store(1)
	started := c.Go(func(context.Context) {
		defer load.cancel()
		load.err = catchPanic(func() (err error) {
			load.response, err = resolve(ctx, miss)
			return err
		})
		load.failedAbandoned = isFailure(load.err) && miss.Wanted.Err() != nil
		onDone()
		close(load.done)
	})
	if !started {
		load.cancel()
		return nil, ErrClosed
	}
	return load, nil
}

// waitForResult returns the load's result, or unregisters the caller if ctx ends first.
func (load *inFlightLoad) waitForResult(ctx context.Context) (Answer, error) {
	select {
	case <-load.done:
		return load.response, load.err
	case <-ctx.Done():
		if load.miss.waiterCount.Add(-1) == 0 {
			load.cancel()
		}
		return Answer{}, ctx.Err()
	}
}

func (c *Cache) resolveUnshared(ctx context.Context, miss *Miss) (Answer, error) {
	load, err := c.startLoad(ctx, miss, c.resolve, func() {})
	if err != nil {
		return Answer{}, err
	}
	return load.waitForResult(ctx)
}

// refreshRow loads and stores a row on the calling goroutine, through the same locks and guards as a miss.
func (c *Cache) refreshRow(ctx context.Context, miss *Miss) error {
	miss.Background, miss.Wanted = true, ctx
	return catchPanic(func() error {
		if _, err := c.resolve(ctx, miss); isFailure(err) {
			return err
		}
		return nil
	})
}

// detachedContext has the lifetime of the cache and the values of a caller.
type detachedContext struct {
	context.Context
	values context.Context
}

func (d detachedContext) Value(key any) any {
	if value := d.values.Value(key); value != nil {
		return value
	}
	return d.Context.Value(key)
}
