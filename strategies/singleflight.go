package strategies

import (
	"context"
	"fmt"
	"sync"
)

// newSingleflight does not use x/sync/singleflight, which cannot detect that the last caller of a load has cancelled.
func newSingleflight() Mitigation {
	return Mitigation{
		Name:      "singleflight",
		About:     "Coalesces concurrent misses on a key into one load, within each instance.",
		Stops:     "A hot-key stampede (breakdown): at most one load per instance. It works while Redis is down.",
		Costs:     "One more GET per miss. All coalesced callers wait for the load, and fail if it fails.",
		WrongWhen: "The misses are on different keys, or there are so many instances that one load per instance overloads the database.",
		Risks: []Risk{
			{OnDatabaseSlowdown, "one slow or failed load delaying or failing every caller that shares it"},
		},
		Advice: func(o Observations) string {
			if o.hasAnyMitigation("mutex") {
				return ""
			}
			return fmt.Sprintf("singleflight coalesces loads within an instance, so each expiry of a hot key costs up to one load per instance (%d here), at any QPS.", max(o.Instances, 1))
		},
		Owns: []Slot{ShareSlot},
		Install: func(c *Cache, slots *Slots, _ Args) {
			group := &loadGroup{cache: c, byKey: map[string]*inFlightLoad{}}
			slots.Share = group.shareLoad
		},
	}
}

type loadGroup struct {
	cache *Cache
	mu    sync.Mutex
	byKey map[string]*inFlightLoad
}

func (g *loadGroup) shareLoad(ctx context.Context, miss *Miss) (Answer, error) {
	joinedLate := true // the first load joined may have read the row before this caller arrived
	for {
		load, err := g.joinOrStartLoad(ctx, miss)
		if err != nil {
			return Answer{}, err
		}
		if load == nil {
			return miss.Held.toHit()
		}
		response, err := load.waitForResult(ctx)
		if load.miss == miss || ctx.Err() != nil {
			return response, err
		}
		// Retry if the load failed because other callers cancelled, or returned a row that a write may have replaced before this
		// caller arrived. The next load starts after that write, so one retry is enough for a stale row.
		if !load.failedAbandoned && (!response.Old || !joinedLate) {
			return response, err
		}
		joinedLate = false
	}
}

// joinOrStartLoad returns the key's load, which it starts if there is none, or nil if the caller need not wait for it.
func (g *loadGroup) joinOrStartLoad(ctx context.Context, miss *Miss) (*inFlightLoad, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if load, ok := g.byKey[miss.RedisKey]; ok {
		if miss.isEarlyRefresh() {
			return nil, nil
		}
		load.miss.waiterCount.Add(1)
		return load, nil
	}
	load, err := g.cache.startLoad(ctx, miss, g.resolveAsLeader, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.byKey, miss.RedisKey)
	})
	if err == nil {
		g.byKey[miss.RedisKey] = load
	}
	return load, err
}

// resolveAsLeader checks the cache again, because the previous load may have finished between this caller's miss and its join.
func (g *loadGroup) resolveAsLeader(ctx context.Context, miss *Miss) (Answer, error) {
	if entry, ok := g.cache.LookAgain(ctx, miss); ok {
		return entry.toAnswer()
	}
	return g.cache.resolve(ctx, miss)
}
