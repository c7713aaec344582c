package report

import (
	"fmt"
	"math"
	"slices"

	"github.com/cachequake/cachequake/internal/analysis"
)

// trend is one strategy's main metrics over the nights.
type trend struct {
	Strategy string
	Sparks   []sparkline
}

// sparkline is a small line chart, 120 by 24.
type sparkline struct {
	Latest, Path string
	Dots         []sparklinePoint
}

type sparklinePoint struct {
	X, Y  float64
	Title string
}

func buildTrends(history []nightlyResult) []trend {
	var trends []trend
	for _, s := range history[len(history)-1].Strategies {
		t := trend{Strategy: s.Name}
		for _, metric := range []string{analysis.MetricGoodput, analysis.MetricP99, analysis.MetricDemandPeak} {
			t.Sparks = append(t.Sparks, buildSparkline(history, s.Name, metric))
		}
		trends = append(trends, t)
	}
	return trends
}

func (r nightlyResult) value(strategy, metric string) (float64, bool) {
	i := slices.IndexFunc(r.Strategies, func(s strategySummary) bool { return s.Name == strategy })
	if i < 0 || r.Strategies[i].Verdict == analysis.Inconclusive {
		return 0, false
	}
	value, measured := r.Strategies[i].Metrics[metric]
	return value, measured
}

func buildSparkline(history []nightlyResult, strategy, metric string) sparkline {
	m, _ := analysis.MetricNamed(metric)
	top := 1.0
	for _, night := range history {
		value, _ := night.value(strategy, metric)
		top = max(top, value)
	}
	var s sparkline
	move := "M"
	for i, night := range history {
		value, measured := night.value(strategy, metric)
		if !measured {
			s.Latest, move = absent, "M"
			continue
		}
		s.Latest = formatValue(m.Unit, value)
		dot := sparklinePoint{math.Round(120 * float64(i+1) / float64(len(history))), math.Round(220-200*value/top) / 10, night.Night + ": " + s.Latest}
		s.Dots = append(s.Dots, dot)
		s.Path += fmt.Sprintf("%s%g %g", move, dot.X, dot.Y)
		move = "L"
	}
	return s
}
