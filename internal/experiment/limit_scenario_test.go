package experiment

import (
	"strings"
	"testing"
	"time"

	"github.com/cachequake/cachequake/scenarios"
)

const second = scenarios.Duration(time.Second)

func TestBaselineProbeExceedsTTLIfExpiryCanOverloadDatabase(t *testing.T) {
	for _, c := range []struct {
		rows      int
		ttl, want scenarios.Duration
	}{
		{8000, 10 * second, 3 * second},
		{8000, 4 * second, 7 * second},
		{1_000_000, 60 * second, 10 * second},
	} {
		scenario := &scenarios.Scenario{
			Duration: 10 * second,
			Data:     scenarios.Data{Rows: c.rows},
			DB:       scenarios.DB{QueryCost: second / 50, Workers: 32},
			Cache:    scenarios.Cache{TTL: c.ttl},
		}
		if got := computeBaselineDuration(scenario); got != c.want {
			t.Errorf("%d rows, TTL %s: a probe of %s, want %s", c.rows, c.ttl, got, c.want)
		}
	}
}

func TestCheckRecoverableRequiresTimeAfterLastFault(t *testing.T) {
	for name, c := range map[string]struct {
		fault scenarios.Fault
		want  string
	}{
		"early":           {scenarios.Fault{At: second, Do: scenarios.Flush}, ""},
		"never reverted":  {scenarios.Fault{At: second, Do: scenarios.RedisKill, For: 20 * second}, ""},
		"reverted late":   {scenarios.Fault{At: second, Do: scenarios.RedisKill, For: 8 * second}, "ends at 9s of 10s"},
		"operator action": {scenarios.Fault{At: second, Do: scenarios.Preheat}, "nothing to recover from"},
	} {
		err := checkRecoverable(&scenarios.Scenario{Duration: 10 * second, Traffic: []scenarios.Stream{{Rate: 1}}, Faults: []scenarios.Fault{c.fault}})
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
