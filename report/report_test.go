package report

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cachequake/cachequake/internal/analysis"
	"github.com/cachequake/cachequake/internal/record/synthetic"
	"github.com/cachequake/cachequake/strategies"

	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/scenarios"
)

const (
	second = time.Second
	ms     = time.Millisecond
)

func printToString(a *Report) string {
	var out strings.Builder
	a.Print(&out)
	return strings.Join(strings.Fields(out.String()), " ")
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func TestVerdicts(t *testing.T) {
	type line = scenarios.Expectation
	mitigated := line{Strategy: "jitter", Metric: "db_demand_peak", Max: new(0.4), RelativeTo: "none"}
	impossible := line{Strategy: "none", Metric: "goodput", Min: new(1.0)}
	for name, c := range map[string]struct {
		lines                []line
		inconclusiveStrategy string
		want                 analysis.Verdict
		wantPhrase           string
	}{
		"relative":                   {[]line{mitigated}, "", analysis.Held, "1 of 1 passed"},
		"0 is not a tenth of 0":      {[]line{{Strategy: "jitter", Metric: "wrong", Max: new(0.1), RelativeTo: "none"}}, "", analysis.Failed, "found 0 against 0"},
		"0 is not twice 0":           {[]line{{Strategy: "jitter", Metric: "wrong", Min: new(2.0), RelativeTo: "none"}}, "", analysis.Failed, "found 0 against 0"},
		"0 is no more than 0":        {[]line{{Strategy: "jitter", Metric: "wrong", Max: new(1.0), RelativeTo: "none"}}, "", analysis.Held, "1 of 1"},
		"in a window":                {[]line{{Strategy: "none", Metric: "goodput", From: scenarios.Duration(4 * second), Until: new(scenarios.Duration(5 * second)), Max: new(0.5)}}, "", analysis.Held, "1 of 1"},
		"out of bounds":              {[]line{impossible}, "", analysis.Failed, "failed: none: expected goodput at least 1; found 0.95"},
		"about each":                 {[]line{{Metric: "survived", Min: new(1.0)}}, "", analysis.Failed, "2 of 4"},
		"each but itself":            {[]line{{Metric: "db_demand_peak", Max: new(0.95), RelativeTo: "none"}}, "", analysis.Held, "3 of 3"},
		"no data":                    {[]line{{Strategy: "none", Metric: "lock_wait_p99_ms", Max: new(1e9)}}, "", analysis.Failed, "found no data"},
		"strategy not run":           {[]line{{Strategy: "bloom", Metric: "goodput", Min: new(2.0)}}, "", analysis.Held, "none applies"},
		"reference not run":          {[]line{{Strategy: "none", Metric: "goodput", Min: new(2.0), RelativeTo: "bloom"}}, "", analysis.Held, "none applies"},
		"inconclusive hides failure": {[]line{impossible}, "none", analysis.Inconclusive, "inconclusive: none: The generator ran late."},
		"inconclusive with no lines": {nil, "jitter", analysis.Inconclusive, "Ship jitter+mutex"},
		"inconclusive reference":     {[]line{mitigated}, "none", analysis.Inconclusive, "but none is inconclusive"},
		"failure outranks all":       {[]line{impossible}, "jitter", analysis.Failed, "failed: none"},
	} {
		t.Run(name, func(t *testing.T) {
			run := synthetic.Avalanche()
			run.Scenario.Expect = c.lines
			for _, trial := range run.Trials {
				if trial.Strategy == c.inconclusiveStrategy {
					trial.InconclusiveMessages = []string{"The generator ran late."}
				}
			}
			a := New(run, strategies.Builtin())
			if a.Verdict() != c.want {
				t.Errorf("verdict %s, want %s", a.Verdict(), c.want)
			}
			wantText(t, printToString(a), c.wantPhrase)
		})
	}
}

func TestAnInterruptedRunReportsWhatFinished(t *testing.T) {
	run := synthetic.Avalanche()
	run.Trials = run.Trials[:1]
	a := New(run, strategies.Builtin())
	if a.Verdict() != analysis.Inconclusive || len(a.Strategies) != 1 || a.Strategies[0].Verdict != analysis.Held {
		t.Errorf("verdict %s with %v", a.Verdict(), analysis.Names(a.Strategies))
	}
	wantText(t, printToString(a), "3 planned trials are missing", "success rate 95%")
}

func TestRepeatsUseMediansOfConclusiveTrials(t *testing.T) {
	run := synthetic.NewRun()
	run.Repeat = 4
	for _, loads := range []int64{100, 300, 110} {
		synthetic.AddTrial(run, "none", synthetic.Steady(synthetic.WindowSpec{Loads: loads}))
	}
	synthetic.AddTrial(run, "none", synthetic.Steady(synthetic.WindowSpec{Loads: 400})).InconclusiveMessages = []string{"Late."}
	a := New(run, strategies.Builtin())
	wantText(t, printToString(a), "1,100/s ±1,900", "trial left out: none: seed 4: Late.")
	if trials := a.summary().Strategies[0].Trials; len(trials) != 4 || trials[1].Metrics[analysis.MetricDemandPeak] != 3000 {
		t.Errorf("the summary keeps %+v", trials)
	}
}

func TestTheRecommendation(t *testing.T) {
	type entry struct {
		name   string
		script synthetic.Script
	}
	base := entry{"none", synthetic.Spike()}
	for name, c := range map[string]struct {
		field         []entry
		ship, closest string
		wantPhrase    string
	}{
		"the simpler of equals":  {[]entry{base, {"bloom+jitter", synthetic.Smoothed()}, {"jitter", synthetic.Smoothed()}}, "jitter", "", "bloom+jitter did as well"},
		"noise earns nothing":    {[]entry{base, {"jitter", synthetic.During(0, second, synthetic.WindowSpec{Timeouts: 4, Latency: 40 * ms})}, {"a+b", synthetic.Baseline()}}, "jitter", "", ""},
		"clearly quicker":        {[]entry{base, {"mutex", synthetic.Steady(synthetic.WindowSpec{Latency: 200 * ms})}, {"a+b", synthetic.Baseline()}}, "a+b", "", "mutex (p99 200 ms) met the SLO with less"},
		"under capacity":         {[]entry{base, {"mutex", synthetic.Steady(synthetic.WindowSpec{Loads: 200})}, {"a+b", synthetic.Baseline()}}, "a+b", "", "Do not ship mutex"},
		"far less load":          {[]entry{base, {"bloom", synthetic.Steady(synthetic.WindowSpec{Loads: 60})}, {"counting-bloom", synthetic.Baseline()}}, "counting-bloom", "", ""},
		"far less stale":         {[]entry{base, {"a", synthetic.Steady(synthetic.WindowSpec{Stale: 2})}, {"jitter", synthetic.Smoothed()}}, "jitter", "", "a (with 100% less peak load) did as well"},
		"nothing is needed":      {[]entry{{"none", synthetic.Baseline()}, {"jitter", synthetic.Baseline()}}, "none", "", "no change was seen"},
		"the remedy is the harm": {[]entry{{"none", synthetic.Baseline()}, {"never-expire", synthetic.Spike()}}, "none", "", "met the SLO, and never-expire made it miss"},
		"shedding is not quick":  {[]entry{base, {"bulkhead", synthetic.Steady(synthetic.WindowSpec{Shed: 1})}, {"a+b", synthetic.Steady(synthetic.WindowSpec{Latency: 200 * ms})}}, "a+b", "", "0.25% shed"},
		"shedding everything":    {[]entry{base, {"breaker", synthetic.Steady(synthetic.WindowSpec{Shed: synthetic.RequestsPerWindow})}}, "", "none", "breaker (success rate 0%) made it worse"},
		"shedding, not waiting":  {[]entry{base, {"bulkhead", synthetic.During(4*second, 5*second, synthetic.WindowSpec{Shed: 200})}}, "", "none", "bulkhead (success rate 95%) spared the database, but not the users"},
		"only one recovers":      {[]entry{{"none", synthetic.During(4*second, 10*second, synthetic.WindowSpec{Timeouts: 300})}, {"bulkhead", synthetic.Spike()}}, "", "bulkhead", "bulkhead recovers in 1 s. The unprotected service does not"},
		"staleness untested":     {[]entry{base, {"local-cache", synthetic.Baseline()}}, "local-cache", "", "no writes, so staleness was not tested"},
		"wrong response":         {[]entry{base, {"bloom", synthetic.During(0, record.Step, synthetic.WindowSpec{Wrong: 1})}}, "", "none", "bloom (1 wrong response) must not be shipped"},
		"rarely too stale":       {[]entry{base, {"a", synthetic.During(0, record.Step, synthetic.WindowSpec{Stale: 1, StaleBy: 9 * second})}, {"b+c", synthetic.Baseline()}}, "b+c", "", "a (stale for 9 s, 1 too-stale response)"},
		"none is enough":         {[]entry{base, {"mutex", synthetic.During(4*second, 5*second, synthetic.WindowSpec{Timeouts: 80})}}, "", "mutex", "No strategy met the SLO; mutex came closest"},
		"the price is named":     {[]entry{base, {"logical-expiry", synthetic.Steady(synthetic.WindowSpec{Stale: 2, StaleBy: 3 * second})}}, "logical-expiry", "", "200 stale responses, up to 3 s old"},
	} {
		t.Run(name, func(t *testing.T) {
			for range 2 { // the order of the list must not matter
				run := synthetic.NewRun()
				for _, e := range c.field {
					synthetic.AddTrial(run, e.name, e.script)
				}
				a := New(run, strategies.Builtin())
				if d := a.Decision; d.Ship != c.ship || d.Closest != c.closest {
					t.Errorf("ship %q, closest %q; want %q, %q", d.Ship, d.Closest, c.ship, c.closest)
				}
				wantText(t, printToString(a), c.wantPhrase)
				slices.Reverse(c.field)
			}
		})
	}
}

func TestRelapseIsNotReportedAsRecovery(t *testing.T) {
	run := synthetic.NewRun()
	synthetic.AddTrial(run, "none", synthetic.During(8*second, 10*second, synthetic.WindowSpec{Timeouts: 100}))
	wantText(t, printToString(New(run, strategies.Builtin())), "relapsed missed")
}

func TestTheHeadlineStatesTheFinding(t *testing.T) {
	wantText(t, New(synthetic.Avalanche(), strategies.Builtin()).Headline(), "Ship jitter: error rate falls from 5% to 0%, and peak database QPS by 74%")
}

func TestJitterIsAdvisedInSeconds(t *testing.T) {
	wantText(t, printToString(New(synthetic.Avalanche(), strategies.Builtin())), "4,000 keys ÷ 1,500 QPS = 2.7 s", "±9.3% of a one-hour TTL", "mutex (success rate 95.2%) did not help")
}

func TestSharesAreNeverRoundedUp(t *testing.T) {
	for value, want := range map[float64]string{1: "100%", 0.999999: "99.99%", 0.98996: "98.9%", 0.95: "95%", 0.29: "29%", 0.000025: "0.0025%", 0: "0%"} {
		if got := formatPercent(value); got != want {
			t.Errorf("percent(%v) = %s, want %s", value, got, want)
		}
	}
}
