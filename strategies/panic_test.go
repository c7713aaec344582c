package strategies

import (
	"context"
	"errors"
	"io"
	"log"
	"os"
	"sync/atomic"
	"testing"
	"time"
)

// panickingSource panics in the next panicsLeft calls.
type panickingSource struct {
	Source
	panicsLeft atomic.Int64
}

func (s *panickingSource) applyToConfig(c *Config) { s.Source, c.Source = c.Source, s }

func (s *panickingSource) panicIfDue() {
	if s.panicsLeft.Add(-1) >= 0 {
		panic("a bug in the source")
	}
}

func (s *panickingSource) Load(ctx context.Context, key string) (Row, error) {
	s.panicIfDue()
	return s.Source.Load(ctx, key)
}

func (s *panickingSource) Keys(ctx context.Context, limit int, yield func(string)) error {
	s.panicIfDue()
	return s.Source.Keys(ctx, limit, yield)
}

func discardLog(t *testing.T) {
	log.SetOutput(io.Discard)
	t.Cleanup(func() { log.SetOutput(os.Stderr) })
}

func TestPanicInALoadReachesEveryCaller(t *testing.T) {
	discardLog(t)
	for _, strategy := range []string{"none", "singleflight", "mutex(lock_ttl=0s,poll=1ms)+lease", "bulkhead(concurrency=1)"} {
		var source panickingSource
		h := startHarness(t, strategy, source.applyToConfig)
		source.panicsLeft.Store(100)
		for _, got := range h.startReads(t.Context(), 8, "1")() {
			if !errors.Is(got.err, ErrPanic) {
				t.Errorf("%s: a caller got %+v", strategy, got)
			}
		}
		source.panicsLeft.Store(0)
		h.expectVersion("1", 1) // no lock, in-flight load or permit leaked
	}
}

func TestPanicInARefreshIsRetried(t *testing.T) {
	discardLog(t)
	for _, strategy := range []string{"logical-expiry", "logical-expiry+queue-refresh(push=20ms,window=1ms)"} {
		var source panickingSource
		h := startHarness(t, strategy, source.applyToConfig)
		h.expectVersion("1", 1)
		source.panicsLeft.Store(1)
		h.writeRow("1", Update)
		h.waitForVersion("1", 2)
	}
}

func TestPanicAtStartUpMakesOpenFail(t *testing.T) {
	discardLog(t)
	for _, strategy := range []string{"preheat", "bloom", "bloom(store=bitmap)"} {
		var source panickingSource
		h := newHarness(t, strategy, source.applyToConfig)
		source.panicsLeft.Store(1)
		if _, err := Open(t.Context(), h.strategy, h.config); !errors.Is(err, ErrPanic) {
			t.Errorf("%s: Open returned %v", strategy, err)
		}
	}
}

func TestPanicInAMitigationFailsTheLoad(t *testing.T) {
	discardLog(t)
	h := newHarness(t, "none")
	h.strategy = must(append(Builtin(), Mitigation{Name: "buggy", Install: func(_ *Cache, slots *Slots, _ Args) {
		slots.Fill = append(slots.Fill, func(*Fill) { panic("a bug in the mitigation") })
	}}).Parse("singleflight+buggy"))
	h.openInstances(time.Now())
	h.expectError("1", ErrPanic)
	if err := h.Preheat(t.Context(), makeKeys(1, 3)); !errors.Is(err, ErrPanic) {
		t.Errorf("Preheat returned %v", err)
	}
}
