package report

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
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

func newJitterRun(spread string, script synthetic.Script) *record.Run {
	run := synthetic.NewRun()
	synthetic.AddTrial(run, "none", synthetic.Spike())
	synthetic.AddTrial(run, "jitter(spread="+spread+")", script).Mitigations = []string{"jitter"}
	return run
}

func TestCompare(t *testing.T) {
	edit := func(change func(*record.Run)) *record.Run {
		run := newJitterRun("0.5", synthetic.Spike())
		change(run)
		return run
	}
	for name, c := range map[string]struct {
		run        *record.Run
		want       analysis.Verdict
		wantPhrase string
	}{
		"noise":              {newJitterRun("0.5", synthetic.During(2*second, 6*second, synthetic.WindowSpec{Loads: 115, Timeouts: 2, Latency: 60 * ms})), analysis.Held, "No regression"},
		"better":             {newJitterRun("0.5", synthetic.Baseline()), analysis.Held, "better"},
		"a higher peak":      {newJitterRun("0.5", synthetic.During(4*second, 5*second, synthetic.WindowSpec{Loads: 300})), analysis.Failed, "db_demand_peak rose from 1,000/s to 3,000/s"},
		"another parameter":  {newJitterRun("0.1", synthetic.Spike()), analysis.Failed, "jitter(spread=0.5) → jitter(spread=0.1): error rate rose"},
		"shedding":           {newJitterRun("0.5", synthetic.Steady(synthetic.WindowSpec{Shed: 20})), analysis.Failed, "error rate rose from 0% to 5%"},
		"slow":               {newJitterRun("0.5", synthetic.During(0, second, synthetic.WindowSpec{Latency: 400 * ms})), analysis.Failed, "slower than the SLO's p99 rose"},
		"a wrong response":   {newJitterRun("0.5", synthetic.During(0, record.Step, synthetic.WindowSpec{Wrong: 1})), analysis.Failed, "wrong rose from 0 to 1"},
		"inconclusive trial": {edit(func(r *record.Run) { r.Trials[1].InconclusiveMessages = []string{"Late."} }), analysis.Inconclusive, "cannot be compared: Late."},
		"interrupted":        {edit(func(r *record.Run) { r.Trials = r.Trials[:1] }), analysis.Inconclusive, "Trials are missing"},
		"a measure was lost": {edit(func(r *record.Run) { delete(r.Trials[0].Series, record.DBQueries) }), analysis.Failed, "no measure of db_queries"},
		"nothing in common":  {synthetic.NewRun(), analysis.Inconclusive, "no strategy in common"},
		"another scenario":   {edit(func(r *record.Run) { r.Scenario.DB.Workers = 8 }), analysis.Failed, "The scenarios differ in db.workers (32, then 8)."},
		"another machine":    {edit(func(r *record.Run) { r.Machine.Cores = 8 }), analysis.Failed, "The machines differ"},
	} {
		t.Run(name, func(t *testing.T) {
			comparison := Compare(newJitterRun("0.5", synthetic.Smoothed()), c.run)
			var out strings.Builder
			comparison.Print(&out)
			if comparison.Verdict() != c.want {
				t.Errorf("%s, want %s:\n%s", comparison.Verdict(), c.want, &out)
			}
			wantText(t, strings.Join(strings.Fields(out.String()), " "), c.wantPhrase)
		})
	}
}

func TestCompareToleratesOneExtraHotKeyExpiry(t *testing.T) {
	expiring := func(times int) *record.Run {
		run := synthetic.NewRun()
		synthetic.AddTrial(run, "jitter", synthetic.During(0, time.Duration(times)*second, synthetic.WindowSpec{Timeouts: 120, Loads: 300})).LoadBursts = slices.Repeat([]record.LoadBurst{{Loads: 300}}, times)
		return run
	}
	if c := Compare(expiring(1), expiring(2)); c.Verdict() != analysis.Held {
		t.Errorf("one more: %v", c.regressions())
	}
	if Compare(expiring(1), expiring(4)).Verdict() != analysis.Failed {
		t.Error("three more passed")
	}
}

func TestComparisonIsDrawn(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, Compare(newJitterRun("0.5", synthetic.Smoothed()), newJitterRun("0.1", synthetic.Spike())).Write(dir))
	wantPNG(t, dir, "compare.png")
	wantText(t, read(t, dir, "compare.md"), "REGRESSION")
}

func TestSweepMatchesStrategiesByIndex(t *testing.T) {
	t.Parallel()
	cut := newJitterRun("0.9", synthetic.Baseline())
	cut.Trials = cut.Trials[:1]
	dir := t.TempDir()
	var out strings.Builder
	must(t, WriteSweep(dir, "jitter.spread", []SweepPoint{{"0.1", newJitterRun("0.1", synthetic.Spike())}, {"0.5", newJitterRun("0.5", synthetic.Smoothed())}, {"0.9", cut}}, &out))
	wantText(t, out.String(), "jitter meets the SLO with jitter.spread at 0.5, but not at 0.1", "no conclusive trial at")
	wantText(t, read(t, dir, "sweep.csv"), "\n0.5,jitter(spread=0.5),held,40000,")
	wantPNG(t, dir, "sweep.png")
}

func TestMatrixClassifiesEachCell(t *testing.T) {
	t.Parallel()
	column := func(name string, jitter, bloom synthetic.Script) *record.Run {
		run := synthetic.NewRun()
		run.Scenario.Name = name
		synthetic.AddTrial(run, "jitter+bloom", synthetic.Baseline())
		synthetic.AddTrial(run, "none", synthetic.Spike())
		synthetic.AddTrial(run, "bloom", bloom)
		synthetic.AddTrial(run, "jitter", jitter)
		return run
	}
	dir := t.TempDir()
	var out strings.Builder
	must(t, WriteMatrix(dir, []*record.Run{column("avalanche", synthetic.Baseline(), synthetic.Spike()), column("penetration", synthetic.Steady(synthetic.WindowSpec{Shed: 100}), synthetic.Baseline())}, &out))
	wantText(t, strings.Join(strings.Fields(out.String()), " "), "The best overall is jitter+bloom",
		"none fails 95% fails 95% jitter cures 100% harms 75% bloom no help 95% cures 100% jitter+bloom cures 100% cures 100%")
	wantPNG(t, dir, "matrix.png")
}

func TestMatrixCellShowsTheMetricThatMissedTheSLO(t *testing.T) {
	run := synthetic.NewRun()
	synthetic.AddTrial(run, "none", synthetic.Spike())
	synthetic.AddTrial(run, "mutex", synthetic.Steady(synthetic.WindowSpec{Latency: 300 * ms, Loads: 10}))
	synthetic.AddTrial(run, "validate", synthetic.Spike())
	a := New(run, strategies.Builtin())
	for i, want := range [][2]string{{"95%", ""}, {"300 ms", "-97%"}, {"95%", ""}} {
		if got := newHeatmapCell(a.Analysis, a.Strategies[i], a.Classify(a.Strategies[i])).Values; got != want {
			t.Errorf("%s shows %q, want %q", a.Strategies[i].Name, got, want)
		}
	}
}

func TestMatrixMarksDatabaseOverloadAsUnsafe(t *testing.T) {
	run := synthetic.NewRun()
	synthetic.AddTrial(run, "none", synthetic.Spike())
	synthetic.AddTrial(run, "logical-expiry", synthetic.Steady(synthetic.WindowSpec{Loads: 280}))
	synthetic.AddTrial(run, "bloom", synthetic.Baseline())
	m := analysis.NewMatrix([]*record.Run{run})
	wantText(t, describeMatrix(m)[0]+" "+buildMatrixTable(m).Rows[2][1].Text, "that cure avalanche: bloom. unsafe 100%")
}

func TestHarnessLimitedRateIsALowerBound(t *testing.T) {
	t.Parallel()
	limit := analysis.Limit{Scenario: "metastable", Resolution: 0.1, Strategies: []analysis.StrategyLimit{
		{Name: "none", Healthy: analysis.Bound{Rate: 12000, HarnessLimited: true}, Recovers: analysis.Bound{Rate: 2400, FailsAt: 2600}, Probes: []analysis.Probe{{Rate: 2400, Faults: true, ProbeResult: analysis.ProbeResult{Passed: true}}}},
		{Name: "breaker", Healthy: analysis.Bound{Rate: 3000, FailsAt: 4500}, Recovers: analysis.Bound{FailsAt: 500}},
	}}
	dir := t.TempDir()
	var out strings.Builder
	must(t, WriteLimit(dir, limit, &out))
	wantText(t, out.String(), "serves at least 12,000/s, but recovers only from 2,400/s", "lower bound: the harness reached its own limit", "under 500/s", "resolution is 10%, but one stopped at 50%")
	wantPNG(t, dir, "limit.png")
	var saved analysis.Limit
	must(t, json.Unmarshal([]byte(read(t, dir, "limit.json")), &saved))
	if !reflect.DeepEqual(saved, limit) {
		t.Errorf("saved %+v", saved)
	}
}

func TestTheNightlyIndex(t *testing.T) {
	dir := t.TempDir()
	night := func(name string, run *record.Run) {
		directory := filepath.Join(dir, name, "avalanche")
		run.Scenario.Expect = []scenarios.Expectation{{Strategy: "jitter(spread=0.5)", Metric: "survived", Min: new(1.0)}}
		w, err := record.Create(directory, run, nil)
		must(t, err)
		for _, trial := range run.Trials {
			must(t, w.Add(trial))
		}
		must(t, save(directory, newJSONOutput("summary.json", New(run, strategies.Builtin()).summary())))
	}
	night("2027-01-01", newJitterRun("0.5", synthetic.Smoothed()))
	night("2027-01-02", newJitterRun("0.5", synthetic.Spike()))
	night("2027-01-03", newJitterRun("0.5", synthetic.Spike()))
	must(t, record.Save(filepath.Join(dir, "2027-01-03", "fail#over"), record.File{Name: ErrorFile, Data: []byte("no <Sentinel>")}))
	must(t, os.MkdirAll(filepath.Join(dir, "notes", "drafts"), 0o777))

	for range 2 {
		if regressions, err := WriteNightly(dir); err != nil || len(regressions) == 0 {
			t.Errorf("regressions %v, error %v", regressions, err)
		}
	}
	wantText(t, read(t, dir, "index.html"), "Night of 2027-01-03: 0 passed, 2 failed", `href="./2027-01-01/avalanche/report.html"`,
		`href="./2027-01-03/fail%23over/error.txt"`, "no &lt;Sentinel&gt;", "db_demand_peak rose from 1,000/s to 3,800/s", "2027-01-01: 1,000/s",
		`<td class="figure">95%</td>`) // single in its cell, or its heading would stand over the trend
}
