package faults

import (
	"context"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cachequake/cachequake/scenarios"
)

func TestCancelInjectsNoPendingFault(t *testing.T) {
	for _, info := range scenarios.Faults() {
		synctest.Test(t, func(t *testing.T) {
			fault := generateFault(rand.New(rand.NewPCG(1, 0)), info)
			fault.At = 5000 * millisecond
			in, system := newFakeInjector(time.Minute, scenarios.Cache{}, fault)
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			events := in.Run(ctx)
			synctest.Wait()
			if system.callCount != 0 || in.elapsed() != time.Second || !events[0].Failed {
				t.Errorf("%s: %d calls, returned at %s with %+v; want no call, 1s and a failed event", info.Kind, system.callCount, in.elapsed(), events)
			}
		})
	}
}

// hungService ignores its context in Evict and Restart.
type hungService struct {
	*fakeSystem
	release <-chan struct{}
}

func (s hungService) Evict(context.Context, []string) (int, error) {
	<-s.release
	return 0, nil
}

func (s hungService) Restart(context.Context, int) error {
	<-s.release
	return nil
}

func TestHungOperationIsBounded(t *testing.T) {
	injection := scenarios.Fault{Do: scenarios.Evict}
	revert := scenarios.Fault{Do: scenarios.InstanceKill, For: 1000 * millisecond}
	for name, c := range map[string]struct {
		fault                        scenarios.Fault
		duration, cancelAt, returnAt time.Duration
		failed                       bool
	}{
		"injection times out":      {injection, time.Hour, time.Hour, operationTimeout, true},
		"revert times out":         {revert, time.Hour, time.Hour, time.Second + operationTimeout, true},
		"injection is interrupted": {injection, time.Hour, 2 * time.Second, 2 * time.Second, true},
		"revert is interrupted":    {revert, time.Hour, 2 * time.Second, 2 * time.Second, false},
		"revert outlasts trial":    {revert, 2 * time.Second, 2 * time.Second, 2*time.Second + endGracePeriod, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			in, system := newFakeInjector(c.duration, scenarios.Cache{}, c.fault)
			in.Service = hungService{system, t.Context().Done()}
			ctx, cancel := context.WithTimeout(t.Context(), c.cancelAt)
			defer cancel()
			if event := in.Run(ctx)[0]; in.elapsed() != c.returnAt || event.Failed != c.failed {
				t.Errorf("%s: returned at %s with %+v; want %s and failed=%t", name, in.elapsed(), event, c.returnAt, c.failed)
			}
		})
	}
}

func TestInstanceKillFailsIfThePortStaysOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, system := newFakeInjector(time.Minute, scenarios.Cache{}, scenarios.Fault{Do: scenarios.InstanceKill})
		system.ignoresKill = true
		if event := in.Run(t.Context())[0]; !event.Failed {
			t.Errorf("got %+v, want a failed event", event)
		}
	})
}
