package analysis

import (
	"testing"
	"time"

	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/internal/record/synthetic"
	"github.com/cachequake/cachequake/scenarios"
)

// newLowRateStream sends one request every interval. Those that fails selects, by their index, are shed.
func newLowRateStream(interval time.Duration, fails func(index int) bool) synthetic.Script {
	return func(at time.Duration) synthetic.WindowSpec {
		if at%interval != 0 {
			return synthetic.WindowSpec{Requests: new(int64(0))}
		}
		return synthetic.WindowSpec{Requests: new(int64(1)), Shed: int64(boolToFloat(fails(int(at / interval))))}
	}
}

func failAlways(int) bool { return true }
func failNever(int) bool  { return false }

func wantSLO(t *testing.T, got SLOResult, result SLOStatus, reason record.Reason) {
	t.Helper()
	if got.Result != result || got.Reason != reason {
		t.Errorf("got %+v, want %s (%s)", got, result, reason)
	}
}

func TestEachStreamMustMeetTheSLO(t *testing.T) {
	for name, c := range map[string]struct {
		checkout synthetic.Script
		result   SLOStatus
		reason   record.Reason
	}{
		"every write succeeds":         {newLowRateStream(100*ms, failNever), Met, ""},
		"one stray error":              {newLowRateStream(100*ms, func(i int) bool { return i == 30 }), Met, ""},
		"two errors, far apart":        {newLowRateStream(100*ms, func(i int) bool { return i == 5 || i == 95 }), Met, ""},
		"one write in five fails":      {newLowRateStream(100*ms, func(i int) bool { return i%5 == 0 }), Missed, ErrorRate},
		"writes rarer than the window": {newLowRateStream(3*second, failAlways), Missed, ErrorRate},
		"its only request fails":       {newLowRateStream(time.Minute, failAlways), Undetermined, TooFewRequests},
		"every write is slow":          {synthetic.Steady(synthetic.WindowSpec{Requests: new(int64(1)), Latency: 300 * ms}), Missed, HighLatency},
	} {
		t.Run(name, func(t *testing.T) {
			run := synthetic.NewRun()
			synthetic.AddStream(run, synthetic.AddTrial(run, "none", synthetic.Baseline()), "checkout", c.checkout)
			s := Analyse(run).Strategies[0]
			if wantSLO(t, s.SLO, c.result, c.reason); c.result == Missed && (s.SLO.Breaches[0].Stream != "checkout" || s.Median(MetricGoodput) < 0.999) {
				t.Errorf("breaches %+v at an overall goodput of %v", s.SLO.Breaches, s.Median(MetricGoodput))
			}
		})
	}
}

func TestStreamP99OverridesSLO(t *testing.T) {
	run := synthetic.NewRun()
	run.Scenario.Traffic = []scenarios.Stream{{}, {P99: scenarios.Duration(400 * ms)}}
	synthetic.AddStream(run, synthetic.AddTrial(run, "none", synthetic.Baseline()), "editors", synthetic.Steady(synthetic.WindowSpec{Latency: 300 * ms}))
	wantSLO(t, Analyse(run).Strategies[0].SLO, Met, "")
}

func TestTheSameOutageGivesTheSameBreachInAnyDuration(t *testing.T) {
	for _, duration := range []time.Duration{6 * second, time.Minute, time.Hour} {
		run := synthetic.NewRun()
		run.Scenario.Duration = scenarios.Duration(duration)
		synthetic.AddTrial(run, "none", synthetic.During(4*second, 4200*ms, synthetic.WindowSpec{Timeouts: 100}))
		want := Breach{Stream: "shoppers", Reason: ErrorRate, FromSeconds: 2.2, UntilSeconds: 4.2, Requests: 8000, Bad: 200}
		if got := Analyse(run).Strategies[0].SLO.Breaches; len(got) != 1 || got[0] != want {
			t.Errorf("%s: got %+v, want %+v", duration, got, want)
		}
	}
}

func TestALongerWindowToleratesAShortOutage(t *testing.T) {
	run := synthetic.NewRun()
	run.Scenario.SLO.Window = scenarios.Duration(10 * second)
	synthetic.AddTrial(run, "none", synthetic.During(4*second, 4200*ms, synthetic.WindowSpec{Timeouts: 100}))
	wantSLO(t, Analyse(run).Strategies[0].SLO, Met, "")
}

func TestATrialWithoutEvidenceIsInconclusive(t *testing.T) {
	type change func(*scenarios.Scenario, *record.Trial)
	for name, c := range map[string]struct {
		script synthetic.Script
		change change
		reason record.Reason
	}{
		"ten requests":           {newLowRateStream(second, failNever), nil, TooFewRequests},
		"too few for five nines": {synthetic.Baseline(), func(s *scenarios.Scenario, _ *record.Trial) { s.SLO.Goodput = 0.99999 }, TooFewRequests},
		"hostile traffic only":   {synthetic.Baseline(), func(_ *scenarios.Scenario, t *record.Trial) { t.Streams[0].Hostile = true }, NoUserTraffic},
		"database writes only": {synthetic.Baseline(), func(s *scenarios.Scenario, _ *record.Trial) {
			s.Traffic = []scenarios.Stream{{Via: scenarios.ViaDB}}
		}, NoUserTraffic},
		"the TTL outlasts the trial": {synthetic.Baseline(), func(s *scenarios.Scenario, _ *record.Trial) { s.Cache.TTL *= 100 }, NoStress},
		"a steady cache":             {synthetic.Baseline(), func(s *scenarios.Scenario, _ *record.Trial) { s.Cache.Start = scenarios.Steady }, NoStress},
		"a fault at the last moment": {synthetic.Baseline(), func(s *scenarios.Scenario, t *record.Trial) {
			s.Trigger, s.Faults, t.Events = nil, []scenarios.Fault{{Do: scenarios.Flush}}, []record.Event{{Do: scenarios.Flush, Began: 9900 * ms}}
		}, NoStress},
		"no row is reloaded": {synthetic.Steady(synthetic.WindowSpec{}), func(s *scenarios.Scenario, t *record.Trial) {
			s.Traffic, t.DistinctRows = []scenarios.Stream{{Op: scenarios.Read}}, 4000
		}, ExpiryDeferred},
		"only session queries are made": {synthetic.Steady(synthetic.WindowSpec{Loads: synthetic.RequestsPerWindow}), func(s *scenarios.Scenario, t *record.Trial) {
			s.Target, s.Traffic, t.DistinctRows = &scenarios.Target{}, []scenarios.Stream{{Op: scenarios.Read}}, 4000
			t.Warming, t.Queries = &record.WarmUp{Queries: 8000}, []record.Query{{Count: 40_000, WarmUpCount: 4000}, {WarmUpCount: 4000}}
		}, ExpiryDeferred},
		"starved": {synthetic.Baseline(), func(_ *scenarios.Scenario, t *record.Trial) { t.MarkInconclusive(record.CPUStarved, "") }, record.CPUStarved},
	} {
		t.Run(name, func(t *testing.T) {
			run := synthetic.NewRun()
			if trial := synthetic.AddTrial(run, "none", c.script); c.change != nil {
				c.change(&run.Scenario, trial)
			}
			a := Analyse(run)
			if wantSLO(t, a.Strategies[0].SLO, Undetermined, c.reason); a.Verdict() != Inconclusive || a.Decision.Result != Undecided || a.Decision.Ship != "" {
				t.Errorf("verdict %s, decision %+v", a.Verdict(), a.Decision)
			}
		})
	}
}

func TestOneTrialsOutageIsNotAveragedAwayByRepeats(t *testing.T) {
	run := synthetic.NewRun()
	for _, script := range []synthetic.Script{synthetic.Baseline(), synthetic.Spike(), synthetic.Baseline()} {
		synthetic.AddTrial(run, "jitter", script)
	}
	wantSLO(t, Analyse(run).Strategies[0].SLO, Missed, ErrorRate)
}

func TestAProbePassesOnlyWithALastingRecovery(t *testing.T) {
	for name, c := range map[string]struct {
		script synthetic.Script
		want   ProbeResult
	}{
		"recovers":     {synthetic.Spike(), ProbeResult{Passed: true}},
		"relapses":     {synthetic.During(7*second, 10*second, synthetic.WindowSpec{Timeouts: 300}), ProbeResult{Reason: "relapsed"}},
		"stays slow":   {synthetic.During(4*second, 10*second, synthetic.WindowSpec{Latency: 400 * ms}), ProbeResult{Reason: "not_recovered"}},
		"ten requests": {newLowRateStream(second, failNever), ProbeResult{Inconclusive: true, Reason: TooFewRequests}},
	} {
		run := synthetic.NewRun()
		synthetic.AddTrial(run, "none", c.script)
		if got := EvaluateProbe(run); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestFailingLowRateStreamIsARegression(t *testing.T) {
	withCheckout := func(fails func(int) bool) *record.Run {
		run := synthetic.NewRun()
		synthetic.AddStream(run, synthetic.AddTrial(run, "none", synthetic.Baseline()), "checkout", newLowRateStream(100*ms, fails))
		return run
	}
	if got := Compare(withCheckout(failNever), withCheckout(failAlways)).Verdict(); got != Failed {
		t.Errorf("got %s, want %s", got, Failed)
	}
}
