package strategies

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// processFilter is a filter in each instance. It is valid only if the instance has received every insert since the build
// began, so it is discarded when the subscription breaks, and rebuilt when that resumes.
type processFilter struct {
	cache          *Cache
	geometry       filterGeometry
	changes        *topic
	requestRebuild func()
	active         atomic.Pointer[cellArray]

	mu           sync.Mutex
	builtAt      time.Time
	staging      *cellArray
	isSubscribed bool
}

func newProcessFilter(c *Cache, geometry filterGeometry, requestRebuild func()) *processFilter {
	f := &processFilter{cache: c, geometry: geometry, requestRebuild: requestRebuild}
	f.changes = newTopic(c, "filter-changes", f.receiveChange, f.setSubscribed)
	return f
}

func (f *processFilter) open(ctx context.Context) error {
	if err := f.changes.open(ctx); err != nil {
		return err
	}
	return f.rebuild(ctx, time.Time{})
}

func (f *processFilter) setSubscribed(isSubscribed bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.isSubscribed, f.staging = isSubscribed, nil
	f.active.Store(nil)
	if isSubscribed {
		f.requestRebuild()
	}
}

func (f *processFilter) testKey(_ context.Context, key string) (mayExist, known bool) {
	active := f.active.Load()
	if active == nil || active.keyCount.Load() <= 0 {
		return true, false
	}
	return active.contains(key), true
}

func (f *processFilter) applyChange(ctx context.Context, change filterChange) error {
	return f.changes.publish(ctx, fmt.Sprintf("%s %d %s", change.op, change.start.UnixMicro(), change.key))
}

func (f *processFilter) receiveChange(message string) {
	op, remainder, _ := strings.Cut(message, " ")
	timestamp, key, _ := strings.Cut(remainder, " ")
	start, _ := strconv.ParseInt(timestamp, 10, 64) // 0 on error, which keeps the key in the filter
	change := filterChange{filterOp(op), key, time.UnixMicro(start)}
	f.mu.Lock()
	defer f.mu.Unlock()
	if active := f.active.Load(); active != nil {
		active.updateKey(key, change.computeDelta(f.builtAt))
	}
	if f.staging != nil && change.op != filterRemove {
		f.staging.updateKey(key, 1)
	}
}

func (f *processFilter) rebuild(ctx context.Context, skipIfBuiltAfter time.Time) error {
	f.mu.Lock()
	if !f.isSubscribed || f.active.Load() != nil && f.builtAt.After(skipIfBuiltAfter) {
		f.mu.Unlock()
		return nil
	}
	next := newCellArray(f.geometry)
	f.staging = next
	f.mu.Unlock()

	err := f.cache.source.Keys(ctx, 0, func(key string) {
		f.mu.Lock()
		defer f.mu.Unlock()
		next.updateKey(key, 1)
	})

	f.mu.Lock()
	defer f.mu.Unlock()
	if err == nil && f.staging == next { // the subscription stayed connected during the scan
		f.builtAt = time.Now()
		f.active.Store(next)
	}
	f.staging = nil
	if err != nil {
		return fmt.Errorf("listing the keys for the filter: %w", err)
	}
	return nil
}

func (f *processFilter) estimateFalsePositiveRate(context.Context) (float64, bool) {
	active := f.active.Load()
	if active == nil {
		return 0, false
	}
	return f.geometry.computeFalsePositiveRate(active.keyCount.Load()), true
}
