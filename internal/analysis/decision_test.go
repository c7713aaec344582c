package analysis

import (
	"slices"
	"testing"
	"time"

	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/internal/record/synthetic"
	"github.com/cachequake/cachequake/scenarios"
	"github.com/cachequake/cachequake/strategies"
)

// staleReads serves rows that are never corrected or, with a TTL, corrected that often.
func staleReads(ttl time.Duration) synthetic.Script {
	return func(at time.Duration) synthetic.WindowSpec {
		return synthetic.WindowSpec{Stale: 5, StaleBy: at % ttl / 2, Loads: 10}
	}
}

func TestBlockers(t *testing.T) {
	for name, c := range map[string]struct {
		script synthetic.Script
		expect []scenarios.Expectation
		want   []record.Reason
	}{
		"safe":                     {synthetic.Smoothed(), nil, nil},
		"a burst that drains":      {synthetic.During(4*second, 4300*ms, synthetic.WindowSpec{Loads: 200}), nil, nil},
		"a burst that queues":      {synthetic.During(4*second, 4300*ms, synthetic.WindowSpec{Loads: 300}), nil, []record.Reason{DatabaseOverloaded}},
		"slightly over throughout": {synthetic.Steady(synthetic.WindowSpec{Loads: 161}), nil, []record.Reason{DatabaseOverloaded}},
		"bounded staleness":        {staleReads(3 * second), nil, nil},
		"growing staleness":        {staleReads(time.Hour), nil, []record.Reason{StalenessGrowing}},
		"one late stale read":      {synthetic.During(9*second, 9100*ms, synthetic.WindowSpec{Stale: 1, StaleBy: 5 * second}), nil, nil},
		"a failed expect line":     {synthetic.Smoothed(), []scenarios.Expectation{{Metric: MetricDemandPeak, Max: new(500.0)}}, []record.Reason{ExpectationFailed}},
	} {
		t.Run(name, func(t *testing.T) {
			run := synthetic.NewRun()
			run.Scenario.Expect = c.expect
			synthetic.AddTrial(run, "none", synthetic.Spike())
			synthetic.AddTrial(run, "candidate", c.script)
			a := Analyse(run)
			want := Decision{Result: NoneSafe}
			if c.want == nil {
				want = Decision{Result: Ship, Ship: "candidate"}
			}
			if s, d := a.Strategies[1], a.Decision; !s.MetSLO() || !slices.Equal(s.Blockers, c.want) || d.Result != want.Result || d.Ship != want.Ship || d.Closest != "" {
				t.Errorf("SLO %+v, blockers %v, decision %+v; want blockers %v", s.SLO, s.Blockers, d, c.want)
			}
		})
	}
}

func TestAHotKeyWhoseExpiryLeftTheTrialIsNotShipped(t *testing.T) {
	for _, reloadedAt := range [][]time.Duration{nil, {9990 * ms}} {
		run := synthetic.NewRun()
		run.Scenario.Traffic = []scenarios.Stream{{Op: scenarios.Read, Keys: &scenarios.Keys{Dist: scenarios.Hot, Count: 1}}}
		add := func(strategy string, script synthetic.Script, reloads ...time.Duration) {
			trial := synthetic.AddTrial(run, strategy, script)
			trial.DistinctRows = 1
			for _, at := range reloads {
				trial.LoadBursts = append(trial.LoadBursts, record.LoadBurst{Began: at, Loads: 1})
			}
		}
		add("none", synthetic.Spike(), 4*second)
		add("jitter", synthetic.Baseline(), reloadedAt...)
		add("logical-expiry+singleflight", synthetic.Baseline(), 4*second)
		if a := Analyse(run); a.Decision.Ship != "logical-expiry+singleflight" || a.Strategies[1].SLO.Reason != ExpiryDeferred || a.Verdict() != Held {
			t.Errorf("reloads at %v: decision %+v, jitter %+v, verdict %s", reloadedAt, a.Decision, a.Strategies[1].SLO, a.Verdict())
		}
	}
}

func TestTheFirstVariantWinsATie(t *testing.T) {
	for _, order := range [][]string{{"before", "after"}, {"after", "before"}} {
		run := synthetic.NewRun()
		run.Scenario.Target = &scenarios.Target{Variants: []scenarios.Variant{{Name: "before"}, {Name: "after"}}}
		for _, name := range order {
			synthetic.AddTrial(run, name, map[string]synthetic.Script{"before": synthetic.Smoothed(), "after": synthetic.Baseline()}[name]).Mitigations = nil
		}
		if d := Analyse(run).Decision; d.Result != KeepBaseline || d.Ship != "before" {
			t.Errorf("run in the order %v: %+v", order, d)
		}
	}
}

func TestOnlyRisksThatWereNotExercisedAreUntested(t *testing.T) {
	run := synthetic.NewRun()
	run.Scenario.Traffic = []scenarios.Stream{{Op: scenarios.Update, Via: scenarios.ViaService}}
	synthetic.AddTrial(run, "own", synthetic.Baseline()).Events = []record.Event{{Do: scenarios.RedisKill}, {Do: scenarios.InstanceKill, Failed: true}}
	risks := []strategies.Risk{
		{When: strategies.OnUpdate}, {When: strategies.OnRedisFailure},
		{When: strategies.OnDirectWrite}, {When: strategies.OnInstanceCrash}, {When: "a user's own condition"},
	}
	if got := Analyse(run).Strategies[0].UntestedRisks(strategies.Mitigation{Risks: risks}); !slices.Equal(got, risks[2:]) {
		t.Errorf("got %v, want %v", got, risks[2:])
	}
}
