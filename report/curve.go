package report

import (
	"math"
	"time"

	"github.com/cachequake/cachequake/internal/analysis"
	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/report/chart"
)

func buildCurve(v *analysis.View, metric string) []chart.Point {
	var points []chart.Point
	for _, point := range v.Curve(metric) {
		points = append(points, chart.Point(point))
	}
	return points
}

// stackOutcomes gives, for each outcome, the users' requests per second that had it or an earlier one, as steps.
func stackOutcomes(v *analysis.View) (stacks [record.NumOutcomes][]chart.Point) {
	stride, end := v.Stride(), v.Scenario.Duration.Std()
	for from := time.Duration(0); from < end; from += stride {
		until := min(from+stride, end)
		var sum float64
		for o, n := range v.Between(from, until).Totals().Users.Outcomes {
			sum += float64(n) / (until - from).Seconds()
			stacks[o] = append(stacks[o], chart.Point{X: from.Seconds(), Y: sum}, chart.Point{X: until.Seconds(), Y: sum})
		}
	}
	return stacks
}

// maxNines is how far the percentile plot reaches: 99.99%.
const maxNines = 4

// buildPercentileCurve is latency against nines: 1 is p90, 2 is p99. It stops where there are too few requests to tell.
func buildPercentileCurve(v *analysis.View) []chart.Point {
	const perNine = 25
	latency := v.Latency()
	var points []chart.Point
	for i := range maxNines*perNine + 1 {
		nines := float64(i) / perNine
		beyond := math.Pow(10, -nines)
		if beyond*float64(latency.Count()) < 1 {
			break
		}
		ms, _ := analysis.QuantileMillis(latency, 1-beyond)
		points = append(points, chart.Point{X: nines, Y: ms})
	}
	return points
}
