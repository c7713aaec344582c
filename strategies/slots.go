package strategies

import (
	"context"
	"math"
	"time"
)

// Forever is a TTL or a grace period with no end.
const Forever time.Duration = math.MaxInt64

// Slots are the extension points of the read and write paths, in the order in which a request reaches them. A mitigation
// appends to the lists, in which the first wrapper is the outermost. To set a single-valued slot, it must declare that
// slot in Mitigation.Owns.
type Slots struct {
	// Front wraps every read, before any call to Redis.
	Front []func(next Reader) Reader
	// RedisGuard may reject a call to Redis. done receives the latency and error of each call that it allowed.
	RedisGuard func() (done func(elapsed time.Duration, err error), err error)
	// Lookup wraps the GET.
	Lookup []func(next Lookup) Lookup
	// Expiry decides what to do with the entry that was found.
	Expiry func(Entry) Decision

	// Fallback wraps a miss on its caller's goroutine. next returns as soon as its context ends.
	Fallback []func(next Resolver) Resolver
	// Share starts a load for a miss, or joins one.
	Share Resolver
	// Lock wraps the load and the fill together. They may outlive the caller.
	Lock []func(next Resolver) Resolver
	// Guard wraps the query, for background refreshes too.
	Guard []func(next Loader) Loader
	// Rebuild is the refresh pool's task: it refreshes one entry that is being served stale.
	Rebuild func(context.Context, *Miss) error

	// TTL is how long a row stays fresh, unless Fill changes it.
	TTL time.Duration
	// Fill decides whether a load's result is cached, and for how long.
	Fill []func(*Fill)
	// Grace is how long Redis keeps a row after it has stopped being fresh.
	Grace time.Duration
	// Copies are the key suffixes under which each row is also stored, with no TTL.
	Copies []string
	// Store wraps the SET.
	Store []func(next Store) Store

	// Write wraps the commit and the invalidation together.
	Write []func(next Writer) Writer
	// Invalidate wraps the DEL that follows a commit.
	Invalidate []func(next Invalidator) Invalidator

	// Open, Begin and Rekey are called by the functions of those names.
	Open  []func(ctx context.Context) error
	Begin []func(ctx context.Context, origin time.Time) error
	Rekey []func()
	// Retune is called with all of a mitigation's arguments when Tune changes one. Each mitigation has its own.
	Retune func(Args)

	pool   *refreshPool
	filter filter
}

// The steps of the path.
type (
	// Reader serves a read.
	Reader func(ctx context.Context, key string) (Answer, error)
	// Lookup reads the entry under a Redis key. A miss is not an error.
	Lookup func(ctx context.Context, redisKey string) (entry Entry, found bool, err error)
	// Resolver serves a miss.
	Resolver func(ctx context.Context, miss *Miss) (Answer, error)
	// Loader reads a row from the database.
	Loader func(ctx context.Context, miss *Miss) (Row, error)
	// Store writes the result of a load to Redis. All the keys are in one Cluster slot.
	Store func(ctx context.Context, miss *Miss, puts []Put) error
	// Writer changes a row.
	Writer func(ctx context.Context, key string, op Op, commit func(context.Context) error) error
	// Invalidator stops the cache from serving a row's value from before a write.
	Invalidator func(ctx context.Context, key string, op Op) error
)

// Decision is the Expiry slot's result for an entry.
type Decision int

// The decisions.
const (
	Serve           Decision = iota // serve the entry
	serveAndRefresh                 // serve the entry, and submit the key to the refresh pool
	Reload                          // treat it as a miss, with the entry in Miss.Held
)

// Slot names a slot that only one mitigation of a strategy can fill.
type Slot string

// The exclusive slots.
const (
	ExpirySlot     Slot = "expiry"
	FilterSlot     Slot = "filter"
	ShareSlot      Slot = "share"
	RebuildSlot    Slot = "rebuild"
	RedisGuardSlot Slot = "Redis guard"
)
