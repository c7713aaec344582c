package faults

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/cachequake/cachequake/internal/dataset"
	"github.com/cachequake/cachequake/scenarios"
	"github.com/cachequake/cachequake/targets"
)

func (in *Injector) flushCache(ctx context.Context, fault indexedFault) (effect, error) {
	nodes, err := in.selectPrimaries(ctx, fault.Fault)
	if err != nil {
		return effect{}, err
	}
	var removedCount atomic.Int64
	err = runConcurrently(len(nodes), func(i int) error {
		keyCount, err := in.driver.flushNode(ctx, nodes[i])
		removedCount.Add(keyCount)
		return err
	})
	if err == nil && removedCount.Load() == 0 {
		err = errors.New("the cache was already empty")
	}
	// A frozen node runs the flush only after it resumes.
	return effect{startedAt: time.Now(), detail: humanize.Comma(removedCount.Load()) + " keys removed"}, err
}

func (in *Injector) evictKeys(ctx context.Context, fault indexedFault) (effect, error) {
	return in.removeKeys(ctx, fault.Fault, in.Service.Evict, "evicted")
}

func (in *Injector) expireKeys(ctx context.Context, fault indexedFault) (effect, error) {
	if tuner, isTuner := in.Service.(targets.Tuner); isTuner && tuner.UsesMitigation("never-expire") {
		return in.removeKeys(ctx, fault.Fault, in.Service.Expire, "have no TTL to expire")
	}
	return in.removeKeys(ctx, fault.Fault, in.Service.Expire, "expired")
}

func (in *Injector) changeKeyPrefix(ctx context.Context, fault indexedFault) (effect, error) {
	rekeyer, err := requireCapability[targets.Rekeyer](in, fault)
	if err != nil {
		return effect{}, err
	}
	prefix, err := rekeyer.Rekey(ctx)
	return effect{detail: "keys now start with " + prefix}, err
}

func (in *Injector) removeKeys(
	ctx context.Context, fault scenarios.Fault, remove func(context.Context, []string) (int, error), verb string,
) (effect, error) {
	keys := in.selectKeys(fault)
	cachedCount, err := remove(ctx, keys)
	if err == nil && cachedCount == 0 {
		err = errors.New("none of its rows was in the cache")
	}
	return effect{detail: fmt.Sprintf("%s of %s rows %s", humanize.Comma(int64(cachedCount)), humanize.Comma(int64(len(keys))), verb)}, err
}

// selectKeys returns the keys that a fault acts on. The selection is deterministic for a given seed.
func (in *Injector) selectKeys(fault scenarios.Fault) []string {
	rows := dataset.New(in.Scenario.Data)
	selectCount, candidateCount := int64(fault.Hottest), int64(fault.Hottest)
	if selectCount == 0 {
		selectCount, candidateCount = rows.Rows, rows.Rows
	}
	if fault.Share > 0 {
		selectCount = max(1, int64(math.Round(fault.Share*float64(candidateCount))))
	}
	random := rand.New(rand.NewPCG(uint64(in.Seed), uint64(fault.At)))
	keys := make([]string, 0, selectCount)
	for rank := range candidateCount {
		if random.Int64N(candidateCount-rank) < selectCount-int64(len(keys)) {
			keys = append(keys, string(in.FormatKey(nil, dataset.Key{Index: rank})))
		}
	}
	return keys
}
