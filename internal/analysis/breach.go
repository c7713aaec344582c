package analysis

import (
	"cmp"
	"math"
	"sort"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/scenarios"
)

// Breach is a time in which one stream missed the SLO.
type Breach struct {
	Stream string `json:"stream"`
	// Reason is ErrorRate or HighLatency.
	Reason       record.Reason `json:"reason"`
	FromSeconds  float64       `json:"from_s"`
	UntilSeconds float64       `json:"until_s"`
	Requests     int64         `json:"requests"`
	// Bad are the requests that failed or, for HighLatency, that had no response within LimitMillis.
	Bad         int64   `json:"bad"`
	LimitMillis float64 `json:"limit_ms,omitempty"`
}

// Share is the part of the requests that were bad.
func (b Breach) Share() float64 { return float64(b.Bad) / float64(b.Requests) }

// significantShare is Share less two standard errors, so that chance in a low-rate stream does not outrank a high-rate stream's outage.
func (b Breach) significantShare() float64 {
	return (float64(b.Bad) - 2*math.Sqrt(float64(b.Bad)*(1-b.Share()))) / float64(b.Requests)
}

const (
	// latencyBudget is the share of requests that may be slower than a p99.
	latencyBudget = 0.01
	// significance is the p-value under which a few failures are more than chance.
	significance = 0.01
	// minDecisiveCount is the number of failures from which a share over the budget needs no test.
	minDecisiveCount = 10
	epsilon          = 1e-9
)

// exceedsBudget depends on one span's counts alone, so that neither the trial's length nor another stream can change it.
func exceedsBudget(bad, requests int64, budget float64) bool {
	switch {
	case float64(bad) <= budget*float64(requests)+epsilon:
		return false
	case bad >= minDecisiveCount || budget == 0:
		return true
	}
	return bad > 1 && distuv.Binomial{N: float64(requests), P: budget}.Survival(float64(bad-1)) < significance
}

// counts are one stream's requests: all, the failed, those that the p99 is taken over, and the late among them.
type counts struct{ requests, failed, timed, late int64 }

// streamCounts holds running totals, so that any span's counts are one subtraction.
type streamCounts struct {
	config scenarios.Stream
	p99    scenarios.Duration
	// before[i] sums the windows before window i.
	before []counts
}

func (v *View) userStreams() (streams []*streamCounts) {
	slo := v.Scenario.SLO
	for i, stream := range v.Trial.Streams {
		if stream.Hostile {
			continue
		}
		s := &streamCounts{config: v.streamConfig(i), before: make([]counts, 1, len(stream.Windows)+1)}
		s.p99 = cmp.Or(s.config.P99, slo.P99)
		var sum counts
		for _, window := range stream.Windows {
			requests, timed := window.Requests(), window.Latency.Count()
			sum.requests += requests
			sum.failed += requests - window.Good
			sum.late += window.Latency.CountAbove(s.p99.Std())
			// A failure is late too, or failing the slow requests would meet the p99. A larger error budget allows just that.
			if 1-slo.Goodput <= latencyBudget+epsilon {
				sum.late, timed = sum.late+requests-timed, requests
			}
			sum.timed += timed
			s.before = append(s.before, sum)
		}
		streams = append(streams, s)
	}
	return streams
}

// streamConfig returns the settings of the trial's stream at an index.
func (v *View) streamConfig(index int) (config scenarios.Stream) {
	if index < len(v.Scenario.Traffic) {
		config = v.Scenario.Traffic[index]
	}
	config.Name = v.Trial.Streams[index].Name
	return config
}

func (s *streamCounts) total() counts { return s.before[len(s.before)-1] }

func (s *streamCounts) neverSucceeded() bool {
	return s.total().requests > 0 && s.total().failed == s.total().requests
}

// findFirstAbove returns the first index at which a running total passes a value, or len(before).
func (s *streamCounts) findFirstAbove(value int64, total func(counts) int64) int {
	return sort.Search(len(s.before), func(i int) bool { return total(s.before[i]) > value })
}

// activeRange narrows a scope to the windows from the stream's first request in it to its last.
func (s *streamCounts) activeRange(scope *View) (from, until int) {
	from, until = scope.windowRange(len(s.before) - 1)
	if from >= until || s.before[from].requests == s.before[until].requests {
		return 0, 0
	}
	requests := func(c counts) int64 { return c.requests }
	return s.findFirstAbove(s.before[from].requests, requests) - 1, s.findFirstAbove(s.before[until].requests-1, requests)
}

func (s *streamCounts) findWorstBreach(scope *View) (Breach, bool) {
	failed, requests := func(c counts) int64 { return c.failed }, func(c counts) int64 { return c.requests }
	breach, found := s.findWorstSpan(scope, 1-scope.Scenario.SLO.Goodput, failed, requests)
	if breach.Reason = ErrorRate; !found {
		late, timed := func(c counts) int64 { return c.late }, func(c counts) int64 { return c.timed }
		breach, found = s.findWorstSpan(scope, latencyBudget, late, timed)
		breach.Reason, breach.LimitMillis = HighLatency, 1000*s.p99.Seconds()
	}
	return breach, found
}

// findWorstSpan tries every span of slo.window. So that a low-rate stream cannot fail unseen, each span
// is also extended to the following bad requests, until it holds minDecisiveCount of them.
func (s *streamCounts) findWorstSpan(scope *View, budget float64, bad, all func(counts) int64) (worst Breach, found bool) {
	first, last := s.activeRange(scope)
	width := max(min(toWindowIndex(scope.Scenario.SLO.Window.Std()), last-first), 1)
	for from := first; from+width <= last; from++ {
		for until := from + width; until <= last; until = s.findFirstAbove(bad(s.before[until]), bad) {
			span := Breach{
				Stream: s.config.Name, FromSeconds: toWindowSeconds(from), UntilSeconds: toWindowSeconds(until),
				Requests: all(s.before[until]) - all(s.before[from]), Bad: bad(s.before[until]) - bad(s.before[from]),
			}
			breached := exceedsBudget(span.Bad, span.Requests, budget)
			if breached && (!found || span.Share() > worst.Share()) {
				worst, found = span, true
			}
			if breached || span.Bad == 0 || span.Bad >= minDecisiveCount {
				break
			}
		}
	}
	return worst, found
}

func toWindowSeconds(index int) float64 { return float64(index) / (1 / record.Step.Seconds()) }
