package strategies

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachequake/cachequake/internal/suggest"
)

// Row is the database's data for a key. Callers share its Value and must not modify it.
type Row struct {
	Version int64
	Value   []byte
}

// The errors that are expected results, as opposed to failures. Test for them with errors.Is.
var (
	ErrAbsent  = errors.New("no such row")
	ErrExists  = errors.New("the row already exists")
	ErrInvalid = errors.New("not a valid key")
	ErrShed    = errors.New("shed to protect the database")
)

// ErrClosed is returned for a miss after Close.
var ErrClosed = errors.New("the cache is closed")

// isFailure reports whether err is an error other than ErrAbsent, which is a valid result of a load.
func isFailure(err error) bool { return err != nil && !errors.Is(err, ErrAbsent) }

// Source is the database.
type Source interface {
	// Load returns a row, or ErrAbsent if the database confirms that there is none.
	Load(ctx context.Context, key string) (Row, error)
	// Keys yields up to limit keys, or all for 0: hottest first, and in the same order on every instance.
	Keys(ctx context.Context, limit int, yield func(key string)) error
}

// OnTimeout is what happens to a load after every caller that shared it has timed out or cancelled.
type OnTimeout string

// The choices of OnTimeout.
const (
	OnTimeoutCancel  OnTimeout = "cancel"  // its context is cancelled
	OnTimeoutDiscard OnTimeout = "discard" // it completes, and its result is discarded
	OnTimeoutFill    OnTimeout = "fill"    // it completes, and its result is cached
)

// Config configures a Cache. Redis, Source and TTL are required.
type Config struct {
	// Redis may be a single server, Sentinel or Cluster. Its timeouts bound every call to it.
	Redis     redis.UniversalClient
	Source    Source
	TTL       time.Duration
	OnTimeout OnTimeout
	// DeleteOnError reproduces a bug behind real outages: a load that fails or times out deletes the key.
	DeleteOnError bool

	// Rows is the expected row count, for sizing filters.
	Rows int
	// MaxID is the highest valid key, or 0 for no limit.
	MaxID int64
	// Capacity (QPS, 0 if unknown), Workers (concurrent queries) and LoadTime (the latency of one query) describe the
	// database. Parameters set to "auto" are derived from them.
	Capacity float64
	Workers  int
	LoadTime time.Duration

	// Instance is this instance's zero-based index, and Instances is the instance count.
	Instance, Instances int
	// Updater marks the separate process that does the loads of queue-refresh and serves no reads.
	Updater bool

	// Prefix is the prefix of the rows' Redis keys. Rekey changes it.
	Prefix string
	// Namespace is the fixed prefix of what instances share: filters, channels, streams and limiters.
	Namespace string
	Seed      int64
	Observer  Observer
}

func (c Config) withDefaults() (Config, error) {
	if c.Redis == nil || c.Source == nil || c.TTL <= 0 {
		return c, errors.New("Config.Redis and Config.Source must be set, and Config.TTL must be positive")
	}
	c.OnTimeout = cmp.Or(c.OnTimeout, OnTimeoutCancel)
	if valid := []OnTimeout{OnTimeoutCancel, OnTimeoutDiscard, OnTimeoutFill}; !slices.Contains(valid, c.OnTimeout) {
		return c, suggest.Unknown("on_timeout", string(c.OnTimeout), valid)
	}
	c.Instances = max(c.Instances, 1)
	if !c.Updater && (c.Instance < 0 || c.Instance >= c.Instances) {
		return c, fmt.Errorf("Config.Instance is %d, and must be at least 0 and less than Config.Instances (%d)", c.Instance, c.Instances)
	}
	if c.Workers <= 0 {
		c.Workers = 32
	}
	c.Namespace = cmp.Or(c.Namespace, "shared:")
	if c.Observer == nil {
		c.Observer = nopObserver{}
	}
	return c, nil
}

// divideAmongInstances returns this process's share of total, rounded up.
func (c Config) divideAmongInstances(total int) int {
	if c.Updater {
		return max(total, 1)
	}
	return max((total+c.Instances-1)/c.Instances, 1)
}

// Observer receives the cache's internal events. Its methods are called concurrently and must not block.
type Observer interface {
	// LockWaited reports the total wait of each miss that found the mutex locked.
	LockWaited(time.Duration)
	Count(Event)
}

// Event is something that an Observer counts.
type Event int

// The events.
const (
	FilterRefusal       Event = iota // the filter rejected a key
	FilterFalsePositive              // the filter passed a key that was absent
	LockStolen                       // a release deleted another caller's lock
	RefreshDropped                   // the refresh queue was full
)

type nopObserver struct{}

func (nopObserver) LockWaited(time.Duration) {}
func (nopObserver) Count(Event)              {}
