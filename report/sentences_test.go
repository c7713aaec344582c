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

func wantNoText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q in:\n%s", part, text)
		}
	}
}

// printWithCaptions is what a terminal shows, with the main chart's captions.
func printWithCaptions(a *Report) string {
	text := printToString(a)
	for _, row := range a.buildOverviewChart().Rows {
		for _, panel := range row.Panels {
			text += " " + panel.Caption
		}
	}
	return text
}

func newCounterSeries(total int64) record.Series {
	return record.Series{{}, {At: 10 * second, Value: total}}
}

func newHotKeyStream(op scenarios.Op, skip int) scenarios.Stream {
	return scenarios.Stream{Op: op, Keys: &scenarios.Keys{Dist: scenarios.Hot, Count: 1, Skip: skip}}
}

func TestLoadsPerExpiryIsShownOnlyForTTLExpiry(t *testing.T) {
	type change func(*scenarios.Scenario, *record.Trial)
	withStream := func(stream scenarios.Stream) change {
		return func(s *scenarios.Scenario, _ *record.Trial) { s.Traffic = append(s.Traffic, stream) }
	}
	after := func(fault scenarios.FaultKind) change {
		return func(_ *scenarios.Scenario, t *record.Trial) { t.Events = []record.Event{{Do: fault}} }
	}
	with := func(signal record.Signal) change {
		return func(_ *scenarios.Scenario, t *record.Trial) { t.Series[signal] = newCounterSeries(9) }
	}
	for name, c := range map[string]struct {
		change  change
		expires bool
	}{
		"another key is edited": {withStream(newHotKeyStream(scenarios.Update, 1)), true},
		"made to expire":        {after(scenarios.Expire), true},
		"edited":                {withStream(newHotKeyStream(scenarios.Update, 0)), false},
		"deleted among others":  {withStream(scenarios.Stream{Op: scenarios.Delete, Keys: &scenarios.Keys{Dist: scenarios.Zipf}}), false},
		"flushed":               {after(scenarios.Flush), false},
		"fills rejected":        {with(record.RedisRejectedWrites), false},
		"evicted":               {with(record.RedisEvictions), false},
		"never cached":          {func(s *scenarios.Scenario, _ *record.Trial) { s.Cache.Start = scenarios.Cold }, false},
	} {
		t.Run(name, func(t *testing.T) {
			run := synthetic.NewRun()
			run.Scenario.Traffic = []scenarios.Stream{newHotKeyStream(scenarios.Read, 0)}
			trial := synthetic.AddTrial(run, "none", synthetic.Spike())
			trial.LoadBursts = []record.LoadBurst{{Began: second, Loads: 16}}
			c.change(&run.Scenario, trial)
			check := wantNoText
			if c.expires {
				check = wantText
			}
			check(t, printWithCaptions(New(run, strategies.Builtin())), "hot key cost 16 loads", "16 loads an expiry", "loads/expiry")
		})
	}
}

func TestClassificationAtHighErrorRates(t *testing.T) {
	run := synthetic.NewRun()
	synthetic.AddTrial(run, "none", synthetic.Steady(synthetic.WindowSpec{Timeouts: 322, Loads: 550}))
	synthetic.AddTrial(run, "window", synthetic.Steady(synthetic.WindowSpec{Shed: 320, Loads: 280}))
	synthetic.AddTrial(run, "bucket", synthetic.Steady(synthetic.WindowSpec{Shed: 284, Loads: 170}))
	synthetic.AddTrial(run, "strict", synthetic.Steady(synthetic.WindowSpec{Shed: 320, Loads: 170}))
	wantText(t, printToString(New(run, strategies.Builtin())), "bucket came closest", "window (success rate 20%) did not help", "strict (success rate 20%) spared the database")
}

func TestSparesDatabaseRequiresAnOverloadedBaseline(t *testing.T) {
	run := synthetic.NewRun()
	synthetic.AddTrial(run, "none", synthetic.Steady(synthetic.WindowSpec{Timeouts: 20, Loads: 30}))
	synthetic.AddTrial(run, "mutex", synthetic.Steady(synthetic.WindowSpec{Timeouts: 20, Loads: 15}))
	wantText(t, printToString(New(run, strategies.Builtin())), "mutex (success rate 95%) did not help")
}

func TestTuningIsNotCreditedToTheFirstSettings(t *testing.T) {
	run := synthetic.NewRun()
	synthetic.AddTrial(run, "none", synthetic.Spike())
	synthetic.AddTrial(run, "rate-limit", synthetic.Baseline()).Events = []record.Event{{Do: scenarios.Tune, Began: 3500 * ms, Detail: "rate-limit.rate: 500 to 1400"}}
	wantText(t, printToString(New(run, strategies.Builtin())), "Ship rate-limit as tuned mid-trial:", "was tuned mid-trial (rate-limit.rate: 500 to 1400 at 3.5 s)")
}

func TestStaleResponsesAreReportedApartFromErrors(t *testing.T) {
	for want, m := range map[string]synthetic.WindowSpec{
		"share of too-stale responses":           {Stale: 20, StaleBy: 9 * second},
		"share of failed or too-stale responses": {Stale: 10, StaleBy: 9 * second, Timeouts: 10},
		"error rate":                             {Stale: 10, StaleBy: second, Timeouts: 20},
	} {
		run := synthetic.NewRun()
		synthetic.AddTrial(run, "none", synthetic.Steady(m))
		synthetic.AddTrial(run, "lease", synthetic.Baseline())
		wantText(t, New(run, strategies.Builtin()).Headline(), "Ship lease: "+want+" falls from 5% to 0%")
	}
}

func TestCacheEventsAreReported(t *testing.T) {
	run := synthetic.NewRun()
	synthetic.AddTrial(run, "none", synthetic.Spike()).Series[record.RedisEvictions] = newCounterSeries(646)
	synthetic.AddTrial(run, "never-expire", synthetic.Spike()).Series[record.RedisRejectedWrites] = newCounterSeries(6030)
	unsafeRelease := synthetic.AddTrial(run, "mutex", synthetic.Spike())
	unsafeRelease.Series[record.LocksStolen], unsafeRelease.LoadBursts = newCounterSeries(4), []record.LoadBurst{{Loads: 5}}
	wantText(t, printToString(New(run, strategies.Builtin())), "it had 646 evictions", "(success rate 95%, 6,030 rejected Redis writes)", "(success rate 95%, 5 loads an expiry, 4 stolen locks)")
}

func TestTheSlowestLoadIsNotABurstOfLoads(t *testing.T) {
	run := synthetic.NewRun()
	synthetic.AddTrial(run, "mutex", synthetic.Baseline()).LoadBursts = []record.LoadBurst{{Ended: 900 * ms, Loads: 1}, {Began: 3 * second, Ended: 5 * second, Loads: 5}}
	wantText(t, printToString(New(run, strategies.Builtin())), "slowest load (900 ms here)")
}

func TestChartsMarkStressStreams(t *testing.T) {
	two := scenarios.Duration(2 * second)
	scraper := scenarios.Stream{Name: "scraper", Op: scenarios.Read, Hostile: true, From: two}
	for want, traffic := range map[string][]scenarios.Stream{
		"deletes and trigger": {{Op: scenarios.Delete, Until: &two}, {Op: scenarios.Read, From: two}, scraper},
		"scraper":             {{Op: scenarios.Update}, {Op: scenarios.Read}, scraper},
	} {
		run := synthetic.NewRun()
		run.Scenario.Traffic, run.Scenario.Trigger = traffic, &two
		var labels []string
		for _, span := range buildSpans(analysis.NewView(run, synthetic.AddTrial(run, "none", synthetic.Baseline()), analysis.Scope{})) {
			labels = append(labels, span.Label)
		}
		if got := joinWords(labels); got != want {
			t.Errorf("marked %s, want %s", got, want)
		}
	}
}

func TestNotRecoveredRequiresARecoverySpan(t *testing.T) {
	for name, c := range map[string]struct {
		trigger, failsUntil time.Duration
		isUnrecovered       bool
		measured            bool
	}{
		"ill to the end":          {4 * second, 10 * second, true, true},
		"well for the last while": {4 * second, 8500 * ms, false, true},
		"no room":                 {8500 * ms, 10 * second, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			run := synthetic.NewRun()
			run.Scenario.Trigger = new(scenarios.Duration(c.trigger))
			trial := synthetic.AddTrial(run, "none", synthetic.During(c.trigger, c.failsUntil, synthetic.WindowSpec{Timeouts: 300}))
			synthetic.AddTrial(run, "bulkhead", synthetic.During(c.trigger, c.trigger+second, synthetic.WindowSpec{Shed: 100}))
			a := New(run, strategies.Builtin())
			wantPhrase, unexpectedText := []string{"too soon"}, []string{"no recovery", "not seen", "service does not"}
			if c.isUnrecovered {
				wantPhrase, unexpectedText = unexpectedText, wantPhrase
			}
			wantText(t, printWithCaptions(a), wantPhrase...)
			wantNoText(t, printWithCaptions(a), unexpectedText...)
			if got, measured := analysis.Measure(run, trial, analysis.MetricRecovered, analysis.Scope{}); got != 0 || measured != c.measured {
				t.Errorf("recovered is %v (measured: %v)", got, measured)
			}
			if recovered := a.summary().Strategies[0].Recovered; recovered == nil || *recovered {
				t.Errorf("the summary's recovered is %v, want false", recovered)
			}
		})
	}
}

func TestJitterIsComparedPerExpiry(t *testing.T) {
	for name, c := range map[string]struct {
		strategy       string
		base, ownCount int
		timeoutsEach   int64
		want           analysis.Classification
	}{
		"one more":             {"jitter", 1, 2, 140, analysis.NoHelp},
		"one fewer":            {"jitter", 2, 1, 140, analysis.NoHelp},
		"one more tips it":     {"jitter", 1, 2, 30, analysis.NoHelp},
		"chance has no say in": {"other", 1, 2, 140, analysis.Harms},
	} {
		t.Run(name, func(t *testing.T) {
			run := synthetic.NewRun()
			expiring := func(strategy string, times int) {
				script := synthetic.During(0, time.Duration(times)*second, synthetic.WindowSpec{Timeouts: c.timeoutsEach, Loads: 300})
				synthetic.AddTrial(run, strategy, script).LoadBursts = slices.Repeat([]record.LoadBurst{{Loads: 300}}, times)
			}
			expiring("none", c.base)
			expiring(c.strategy, c.ownCount)
			a := New(run, strategies.Builtin())
			if got, mentionsChance := a.Classify(a.Strategies[1]), strings.Contains(printToString(a), "That is chance"); got != c.want || mentionsChance != (c.want == analysis.NoHelp) {
				t.Errorf("%s, want %s:\n%s", got, c.want, printToString(a))
			}
		})
	}
}

func TestFormatDuration(t *testing.T) {
	for d, want := range map[time.Duration]string{
		48 * time.Hour: "48 h", 90 * time.Minute: "90 min", 90 * second: "90 s", 1500 * ms: "1.5 s", 250 * ms: "250 ms", ms / 2: "0.5 ms", 0: "0 s",
	} {
		if got := formatDuration(scenarios.Duration(d)); got != want {
			t.Errorf("%v is written %s, want %s", d, got, want)
		}
	}
	longer := synthetic.Avalanche()
	longer.Scenario.SLO.MaxStale = scenarios.Duration(48 * time.Hour)
	wantText(t, printToString(New(longer, strategies.Builtin())), "stale by over 48 h")
	wantText(t, strings.Join(Compare(synthetic.Avalanche(), longer).notes(), " "), "(8 s, then 48 h)")
}
