package analysis

import (
	"math"
	"testing"
	"time"

	"github.com/cachequake/cachequake/internal/record/synthetic"

	"pgregory.net/rapid"

	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/scenarios"
)

const (
	second = time.Second
	ms     = time.Millisecond
)

// none is what a test wants of a metric that has no data.
var none = math.Inf(-1)

func wantMetric(t *testing.T, run *record.Run, trial *record.Trial, metric string, scope Scope, want float64) {
	t.Helper()
	got, measured := Measure(run, trial, metric, scope)
	if !measured {
		got = none
	}
	if got != want && !(math.Abs(got-want) < 1e-9) {
		t.Errorf("%s in %+v = %v, want %v", metric, scope, got, want)
	}
}

func TestMetricsOfAKnownTrial(t *testing.T) {
	run := synthetic.NewRun()
	trial := synthetic.AddTrial(run, "none", synthetic.Spike())
	absentStream := synthetic.AddTrial(synthetic.NewRun(), "none", synthetic.Steady(synthetic.WindowSpec{Shed: synthetic.RequestsPerWindow, Loads: 1}))
	trial.Streams = append(trial.Streams, record.Stream{Name: "scraper", Hostile: true, Windows: absentStream.Streams[0].Windows, Demand: absentStream.Series[record.DBDemand]})
	trial.LoadBursts = []record.LoadBurst{{Began: second, Loads: 30}, {Began: 4 * second, Loads: 10}}
	trial.Series[record.FilterFalsePositives] = record.Series{{}, {At: 10 * second, Value: 8}}
	trial.Series[record.FilterRejections] = record.Series{{}, {At: 10 * second, Value: 992}}
	burst, hostile := Scope{From: 4 * second, Until: 5 * second}, Scope{Stream: "scraper"}
	for _, c := range []struct {
		metric string
		scope  Scope
		want   float64
	}{
		{"requests", Scope{}, 80000}, {"shed", Scope{}, 40000}, {"timeout", burst, 2000}, {"timeout", Scope{From: 5 * second}, 0},
		{"goodput", Scope{}, 0.95}, {"goodput", burst, 0.5}, {"goodput", hostile, 0}, {"good_peak_rps", burst, 2000},
		{"p90_ms", Scope{}, 1}, {"p99_ms", Scope{}, 500}, {"p99_ms", hostile, none},
		{"hit_ratio", burst, 0.05}, {"redis_hit_ratio", burst, 0.05},
		{"db_demand", Scope{}, 4700}, {"db_demand", burst, 3800}, {"db_demand", hostile, 100},
		{"db_demand_peak", Scope{}, 3800}, {"db_demand_peak", Scope{Until: 4 * second}, 100}, {"db_peak_qps", Scope{}, 1600},
		{"db_demand_peak", Scope{From: 4 * second, Until: 4200 * ms}, 3800},
		{"hot_key_loads", Scope{}, 40}, {"loads_per_expiry", Scope{}, 20}, {"loads_per_expiry", burst, 10}, {"loads_per_expiry", Scope{From: 5 * second}, none},
		{"redis_growth_bytes", burst, 3.8e6}, {"filter_false_positive_rate", Scope{}, 0.008},
		{"db_demand", Scope{Stream: "shoppers"}, none}, {"db_queries", hostile, none}, {"survived", burst, none},
		{"goodput", Scope{Stream: "nobody"}, none}, {"timeout", Scope{From: 10 * second}, none}, {"speed", Scope{}, none},
	} {
		wantMetric(t, run, trial, c.metric, c.scope, c.want)
	}
}

func TestUnmeasuredMetricIsAbsent(t *testing.T) {
	run := synthetic.NewRun()
	run.Scenario.Trigger = nil
	for _, m := range Metrics() {
		wantMetric(t, run, &record.Trial{}, m.Name, Scope{}, none)
	}
	opaque := synthetic.AddTrial(run, "their-service", synthetic.Baseline())
	opaque.Visibility = record.Visibility{}
	for _, metric := range []string{"stale", "max_stale_s", "hit_ratio", "warmup_queries", "hot_key_loads", "lock_wait_p99_ms"} {
		wantMetric(t, run, opaque, metric, Scope{}, none)
	}
}

func TestLoadsAfterTheTrafficCountTowardsTheEnd(t *testing.T) {
	run := synthetic.NewRun()
	trial := synthetic.AddTrial(run, "none", synthetic.Baseline())
	trial.Series[record.DBQueries] = append(trial.Series[record.DBQueries], record.Sample{At: 10300 * ms, Value: 1050})
	wantMetric(t, run, trial, "db_queries", Scope{From: 9 * second, Until: 10 * second}, 150)
}

func TestSamplingJitterAndGapsDoNotMoveAPeak(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		steady := record.Series{{}}
		for _, gap := range rapid.SliceOfN(rapid.Int64Range(1, 2000), 600, 600).Draw(t, "ms between samples") {
			last := steady[len(steady)-1]
			steady = append(steady, record.Sample{At: last.At + time.Duration(gap)*ms, Value: last.Value + 3*gap})
		}
		if peak, _ := computePeakRate(steady, 0, 0); math.Abs(peak-3000) > 1e-6 {
			t.Fatalf("a steady 3,000 a second peaks at %v", peak)
		}
	})
}

func TestABurstIsAveragedOverHalfASecond(t *testing.T) {
	burst := record.Series{{}, {At: 101 * ms}, {At: 102 * ms, Value: 200}, {At: 700 * ms, Value: 200}}
	if peak, _ := computePeakRate(burst, 0, 0); peak != 400 {
		t.Errorf("peak %v, want 400", peak)
	}
}

func TestTwoBurstsOverHalfASecondApartAreNotOnePeak(t *testing.T) {
	bursts := record.Series{{}, {At: 100 * ms, Value: 200}, {At: 300 * ms, Value: 200}, {At: 499 * ms, Value: 200}, {At: 599 * ms, Value: 400}}
	if peak, _ := computePeakRate(bursts, 0, 0); math.Abs(peak-404) > 1e-6 {
		t.Errorf("peak %v, want 404", peak)
	}
}

func TestSamplingGapHasNoValue(t *testing.T) {
	run := synthetic.NewRun()
	trial := synthetic.AddTrial(run, "none", synthetic.Baseline())
	for signal, s := range trial.Series {
		trial.Series[signal] = filter(s, func(sample record.Sample) bool { return sample.At <= 3*second || sample.At >= 6*second })
	}
	inside := Scope{From: 4 * second, Until: 5 * second}
	for _, metric := range []string{MetricDemand, MetricDemandPeak, MetricRedisBytes, MetricRedisHits} {
		wantMetric(t, run, trial, metric, inside, none)
	}
	wantMetric(t, run, trial, MetricDemand, Scope{From: 2 * second, Until: 7 * second}, 500)
	for _, metric := range []string{MetricDemandPeak, MetricQueryPeak, MetricRedisBytes} {
		for _, point := range NewView(run, trial, Scope{}).Curve(metric) {
			if inGap := point.X > 3.05 && point.X < 6.05; inGap && !math.IsNaN(point.Y) || (point.X < 3 || point.X > 6.5) && !(point.Y > 0) {
				t.Errorf("%s is drawn as %v at %v s", metric, point.Y, point.X)
			}
		}
	}
}

func TestACurveReachesThePeakOfALongTrial(t *testing.T) {
	run := synthetic.NewRun()
	run.Scenario.Duration = scenarios.Duration(10 * time.Minute)
	points := NewView(run, synthetic.AddTrial(run, "none", synthetic.During(100300*ms, 100800*ms, synthetic.WindowSpec{Loads: 300})), Scope{}).Curve(MetricDemandPeak)
	var top float64
	for _, point := range points {
		top = max(top, point.Y)
	}
	if top != 3000 || len(points) > maxPoints {
		t.Errorf("%d points with a top of %v", len(points), top)
	}
}

func TestRecovery(t *testing.T) {
	flush := record.Event{Do: scenarios.Flush, Began: 2 * second, Ended: 2 * second}
	outage := record.Event{Do: scenarios.RedisKill, Began: 2 * second, Ended: 4 * second}
	failing := func(until time.Duration) synthetic.Script {
		return synthetic.During(2*second, until, synthetic.WindowSpec{Timeouts: 200})
	}
	for name, c := range map[string]struct {
		script                 synthetic.Script
		events                 []record.Event
		wantSeconds, recovered float64
	}{
		"never disturbed":            {synthetic.Baseline(), []record.Event{flush}, 0, 1},
		"from the end of the fault":  {failing(5500 * ms), []record.Event{outage}, 1.5, 1},
		"from the last fault":        {failing(5 * second), []record.Event{outage, flush}, 1, 1},
		"not from a remedy":          {failing(5 * second), []record.Event{flush, {Do: scenarios.Tune, Began: 4 * second, Ended: 4 * second}}, 3, 1},
		"despite a lasting fault":    {failing(5 * second), []record.Event{{Do: scenarios.RedisKill, Began: 2 * second, Ended: 10 * second}}, 3, 1},
		"demand is still too high":   {synthetic.During(2*second, 6*second, synthetic.WindowSpec{Loads: 200}), []record.Event{flush}, 3.7, 1},
		"never":                      {failing(10 * second), []record.Event{flush}, none, 0},
		"too late to tell":           {failing(8500 * ms), []record.Event{flush}, none, 0},
		"shedding is not recovering": {synthetic.During(2*second, 10*second, synthetic.WindowSpec{Shed: 100}), []record.Event{flush}, none, 0},
		"nothing to recover from":    {synthetic.Baseline(), nil, none, none},
		"a lull is not enough": {func(at time.Duration) synthetic.WindowSpec {
			return synthetic.WindowSpec{Timeouts: 200 * int64(boolToFloat(at < 3*second || at >= 4500*ms && at < 6*second))}
		}, []record.Event{flush}, 4, 1},
	} {
		t.Run(name, func(t *testing.T) {
			run := synthetic.NewRun()
			run.Scenario.Trigger = nil
			trial := synthetic.AddTrial(run, "none", c.script)
			trial.Events = c.events
			wantMetric(t, run, trial, MetricRecovery, Scope{}, c.wantSeconds)
			wantMetric(t, run, trial, MetricRecovered, Scope{}, c.recovered)
		})
	}
}

func TestSurvivedMetric(t *testing.T) {
	for name, c := range map[string]struct {
		script synthetic.Script
		want   float64
	}{
		"baseline":              {synthetic.Baseline(), 1},
		"exactly the goodput":   {synthetic.Steady(synthetic.WindowSpec{Shed: 4}), 1},
		"refusing":              {synthetic.Steady(synthetic.WindowSpec{Shed: 5}), 0},
		"slow":                  {synthetic.Steady(synthetic.WindowSpec{Latency: 300 * ms}), 0},
		"one wrong response":    {synthetic.During(0, record.Step, synthetic.WindowSpec{Wrong: 1}), 0},
		"stale within the SLO":  {synthetic.Steady(synthetic.WindowSpec{Stale: 100, StaleBy: second}), 1},
		"stale beyond the SLO":  {synthetic.Steady(synthetic.WindowSpec{Stale: 100, StaleBy: 9 * second}), 0},
		"refusing all, quickly": {synthetic.Steady(synthetic.WindowSpec{Shed: synthetic.RequestsPerWindow}), 0},
	} {
		t.Run(name, func(t *testing.T) {
			run := synthetic.NewRun()
			wantMetric(t, run, synthetic.AddTrial(run, "none", c.script), MetricSurvived, Scope{}, c.want)
		})
	}
}
