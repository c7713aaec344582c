package toy

import (
	"context"
	"errors"
	"maps"
	"testing"
	"time"

	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/strategies"
)

func TestSumCountersIncludesDetachedInstances(t *testing.T) {
	first, second := startInstance(t, "none"), startInstance(t, "none")
	first.readKey(presentKey)
	first.readKey(presentKey) // a hit, which is not a load
	first.readKey(absentKey, "X-Stream", "1")
	second.readKey(absentKey, "X-Stream", "1")
	_, err := second.store.Load(t.Context(), presentKey) // no stream in its context, so a background load
	requireNoError(t, err)
	second.metrics.Count(strategies.LockStolen)

	client := newTestClient(t, first, second)
	assertCounters := func() {
		t.Helper()
		got, err := client.sumCounters(t.Context())
		requireNoError(t, err)
		for signal, want := range map[record.Signal]int64{
			record.DBDemand: 4, record.ServiceDBQueries: 4, record.BackgroundLoads: 1, record.LocksStolen: 1, record.FilterRejections: 0,
		} {
			if count, isPresent := got.signals[signal]; !isPresent || count != want {
				t.Errorf("%s = %d (present: %t), want %d", signal, count, isPresent, want)
			}
		}
		if want := map[int]int64{0: 1, 1: 2}; !maps.Equal(got.demand, want) {
			t.Errorf("got demand by stream %v, want %v", got.demand, want)
		}
	}
	assertCounters()
	requireNoError(t, client.detachInstance(t.Context(), 0))
	first.readKey(absentKey) // not scraped, since the instance is detached
	assertCounters()
	assertCounters() // a scrape must not modify the saved counters
}

func TestSumCountersReturnsScrapeError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := newTestClient(t, startInstance(t, "none")).sumCounters(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
}

func TestAwaitLoadingReturnsInstanceWithLoadInFlight(t *testing.T) {
	idle, loading := startInstance(t, "none"), startInstance(t, "none")
	idle.readKey(presentKey)
	go loading.readKey(blockingKey)
	<-loading.database.blocked
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if got, err := newTestClient(t, idle, loading).AwaitLoading(ctx); err != nil || got != 1 {
		t.Errorf("got instance %d (%v), want 1", got, err)
	}
}
