package main

import (
	"context"
	"fmt"

	"github.com/cachequake/cachequake/internal/analysis"
	"github.com/cachequake/cachequake/internal/cmd/driver"
)

// newScaleChecks compare a flush that this machine can run at full scale with its own 1/10 model.
func newScaleChecks() (checks []check) {
	const scenario = `{duration: 20s, data: {rows: %d}, db: {qps: %d, query_cost: 40ms}, cache: {ttl: 1h}, faults: [{at: 500ms, do: flush}],
  traffic: [{rate: %d, keys: {dist: zipf, alpha: 0.4}}], strategies: [%q], scale: %s}`
	for _, c := range []struct {
		strategy string
		// size is 2 for a limiter, because a smaller model of one is inconclusive.
		size int
	}{{"singleflight", 1}, {"mutex", 1}, {"local-cache(size=1000)", 1}, {"rate-limit", 2}, {"bulkhead", 2}} {
		formatScenario := func(scale string) string {
			return fmt.Sprintf(scenario, c.size*10_000, c.size*750, c.size*4000, c.strategy, scale)
		}
		checks = append(checks, check{
			name: fmt.Sprintf("Flush, 1/10 model against full scale, `%s`", c.strategy),
			measure: func(ctx context.Context, cli *driver.Driver) ([]comparison, error) {
				fullScale, err := cli.RunConclusive(ctx, formatScenario("none"))
				if err != nil {
					return nil, err
				}
				model, err := cli.RunConclusive(ctx, formatScenario("load=10"))
				if err != nil {
					return nil, err
				}
				compareMetric := func(metric string, r rule) comparison {
					return comparison{metric, r, fullScale.Metric(metric), model.Metric(metric), model.Metric(analysis.MetricRequests) / 10}
				}
				return []comparison{compareMetric(analysis.MetricFailedRequests, within10Percent), compareMetric(analysis.MetricGoodputRecovery, within15Percent)}, nil
			},
		})
	}
	return checks
}
