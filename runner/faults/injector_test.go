package faults

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/cachequake/cachequake/internal/dataset"
	"github.com/cachequake/cachequake/internal/dbproxy"
	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/scenarios"
	"github.com/cachequake/cachequake/targets"
)

const millisecond = scenarios.Duration(time.Millisecond)

// stubService is a service with one mitigation, whose cache is full or empty.
type stubService struct {
	targets.KeyRemover
	mitigation string
	isEmpty    bool
}

func (s stubService) UsesMitigation(mitigation string) bool { return mitigation == s.mitigation }

func (s stubService) Tune(context.Context, string, string) (string, error) { return "1", nil }

func (s stubService) Expire(_ context.Context, keys []string) (int, error) {
	if s.isEmpty {
		return 0, nil
	}
	return len(keys), nil
}

func newStubInjector(service targets.KeyRemover, faults ...scenarios.Fault) *Injector {
	scenario := &scenarios.Scenario{Duration: 60_000 * millisecond, Data: scenarios.Data{Rows: 1000}, Faults: faults}
	return &Injector{Scenario: scenario, Seed: 1, Origin: time.Now(), DBProxy: &dbproxy.Proxy{}, Service: service, FormatKey: dataset.New(scenario.Data).AppendKey}
}

func TestRunReportsEventDetailAndFailure(t *testing.T) {
	expire := scenarios.Fault{Do: scenarios.Expire, Hottest: 10}
	tune := scenarios.Fault{Do: scenarios.Tune, Set: "rate-limit.rate", To: "5"}
	for _, c := range []struct {
		service stubService
		fault   scenarios.Fault
		detail  string
		failed  bool
	}{
		{stubService{}, expire, "10 of 10 rows expired", false},
		{stubService{mitigation: "never-expire"}, expire, "10 of 10 rows have no TTL to expire", false},
		{stubService{isEmpty: true}, expire, "none of its rows was in the cache", true},
		{stubService{mitigation: "rate-limit"}, tune, "rate-limit.rate: 1 to 5", false},
	} {
		events := newStubInjector(c.service, c.fault).Run(t.Context())
		if len(events) != 1 || events[0].Detail != c.detail || events[0].Failed != c.failed {
			t.Errorf("got %+v, want %q, failed: %v", events, c.detail, c.failed)
		}
	}
	if events := newStubInjector(stubService{}, tune).Run(t.Context()); len(events) != 0 {
		t.Errorf("a strategy without the mitigation was tuned: %+v", events)
	}
}

func TestFaultEndsAfterItsDurationOrAtTrialEnd(t *testing.T) {
	temporaryFault := scenarios.Fault{At: 10 * millisecond, Do: scenarios.DBSlow, By: millisecond, For: 30 * millisecond}
	permanentFault := scenarios.Fault{Do: scenarios.DBSlow, By: millisecond}
	runFault := func(fault scenarios.Fault) record.Event { return newStubInjector(nil, fault).Run(t.Context())[0] }
	if e := runFault(temporaryFault); e.Began < temporaryFault.At.Std() || e.Ended < e.Began+temporaryFault.For.Std() || e.Ended >= time.Minute {
		t.Errorf("with a duration: %+v", e)
	}
	if e := runFault(permanentFault); e.Ended != time.Minute {
		t.Errorf("without a duration: %+v", e)
	}
}

func TestSelectKeysIsDeterministicPerSeed(t *testing.T) {
	in, quarterFault := newStubInjector(nil), scenarios.Fault{Share: 0.25}
	allKeys, selectedKeys := in.selectKeys(scenarios.Fault{}), in.selectKeys(quarterFault)
	if len(allKeys) != 1000 || len(selectedKeys) != 250 || !slices.Equal(selectedKeys, in.selectKeys(quarterFault)) {
		t.Errorf("selected %d of %d keys, want 250 of 1000 and the same keys on each call", len(selectedKeys), len(allKeys))
	}
	if hottestKeys := in.selectKeys(scenarios.Fault{Hottest: 7}); !slices.Equal(hottestKeys, allKeys[:7]) {
		t.Errorf("the hottest are %v, want %v", hottestKeys, allKeys[:7])
	}
	if in.Seed++; slices.Equal(selectedKeys, in.selectKeys(quarterFault)) {
		t.Error("another seed selected the same keys")
	}
}
