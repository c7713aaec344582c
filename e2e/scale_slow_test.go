//go:build slow

package e2e

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"
)

func formatFlushScenario(duration, rate, rows, keys, capacity string) string {
	return fmt.Sprintf(`{duration: %s, data: {rows: %s}, db: {qps: %s, query_cost: 5ms}, cache: {ttl: 1h},
  traffic: [{rate: %s, keys: %s}], faults: [{at: 2s, do: flush}]}`, duration, rows, capacity, rate, keys)
}

// The expected values are those of event simulations at full scale. docs/scale.md explains the two at Zipf 1.2.
func TestSlowScaleModelMatchesFullScale(t *testing.T) {
	for _, c := range []struct {
		name, scenario             string
		failedCount, outageSeconds float64
	}{
		{"zipf-0.9", formatFlushScenario("6m", "200k", "20M", "{dist: zipf, alpha: 0.9}", "30k"), 6_940_000, 252},
		{"zipf-1.2", formatFlushScenario("20s", "200k", "50M", "{dist: zipf, alpha: 1.2}", "15k"), 74_400, 8.6},
		{"zipf-1.2-continuous", formatFlushScenario("20s", "194.6k", "50M", "{dist: zipf, alpha: 1.2}", "15k"), 64_800, 7.6},
		{"uniform", formatFlushScenario("3m", "100k", "2M", "{dist: uniform}", "15k"), 4_887_000, 114},
	} {
		t.Run(c.name, func(t *testing.T) {
			w, start := newWorkspace(t, c.scenario), time.Now()
			t.Log(w.startCommand("cachequake run s.yaml --scale auto --out out").waitForExit(0).stdout.String())
			if result := w.readScaledSummary("out").Strategies[0].SLO.Result; result != "missed" {
				t.Fatalf("got the SLO result %q, want missed", result)
			}
			measured := w.readSummary("out").Strategies[0].Metrics
			w.assertMetricInRange(measured, "failed_requests", 0.9*c.failedCount, 1.1*c.failedCount)
			w.assertMetricInRange(measured, "goodput_recovery_s", 0.85*c.outageSeconds, 1.15*c.outageSeconds)
			if elapsed := time.Since(start); elapsed > 3*time.Minute || w.readScaledSummary("out").Scale.SelfCheck == nil {
				t.Errorf("it took %s; want under 3m, with a self-check", elapsed)
			}
		})
	}
}

func TestSlowPreheatAdviceSuffices(t *testing.T) {
	w := newWorkspace(t, `{duration: 6s, trigger: 0s, scale: {load: 100}, data: {rows: 5M}, db: {qps: 30k, query_cost: 10ms}, cache: {ttl: 1h, start: cold},
  traffic: [{rate: 200k, keys: {dist: zipf, alpha: 0.9}}]}`)
	w.startCommand("cachequake run s.yaml --out cold").waitForExit(0)
	rowCount := w.readScaledSummary("cold").Scale.Calculated.PreheatRows
	t.Log(w.startCommand(fmt.Sprintf("cachequake run s.yaml --out out --strategy 'preheat(keys=%d)' --strategy 'preheat(keys=%d)'", rowCount, rowCount/3)).waitForExit(0).stdout.String())
	if results := w.readScaledSummary("out").Strategies; results[0].SLO.Result != "met" || results[1].SLO.Result != "missed" {
		t.Errorf("with %d keys and with a third of them: %+v; want met, and missed", rowCount, results)
	}
	w.assertMetricInRange(w.readSummary("out").Strategies[0].Metrics, "db_demand", 0.7*30_000*6, 0.87*30_000*6)
}

func TestSlowScaledLimitIsInProductionUnits(t *testing.T) {
	// In the 6 s that leave time to confirm a recovery, the database loads 90,000 of 120,000 rows, so 60,000 QPS would just recover.
	w := newWorkspace(t, formatFlushScenario("10s", "40k", "120k", "{dist: uniform}", "15k"))
	w.startCommand("cachequake limit s.yaml --scale load=25 --budget 75s --out out").waitForExit(0)
	var limits struct {
		Strategies []struct{ Recovers struct{ Rate float64 } }
	}
	w.must(json.Unmarshal([]byte(w.readFile("out/limit.json")), &limits))
	w.assertMetricInRange(metrics{"rate": limits.Strategies[0].Recovers.Rate}, "rate", 40_000, 70_000)
}
