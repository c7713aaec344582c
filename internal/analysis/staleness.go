package analysis

import (
	"slices"
	"time"

	"github.com/cachequake/cachequake/internal/record"
)

const (
	// minStaleWindows is the fewest windows with a stale response that show a trend rather than one late read.
	minStaleWindows = 5
	// minStalenessSlope is in seconds a second. A row that is never corrected ages at 1.
	minStalenessSlope = 1.0 / 3
)

// stalenessGrows reports whether responses were older in the trial's last quarter than in any before it, both typically and at worst.
func (v *View) stalenessGrows() bool {
	quarter := v.End() / 4
	var typicalBefore time.Duration
	for i := range time.Duration(3) {
		typicalBefore = max(typicalBefore, v.Between(i*quarter, (i+1)*quarter).computeTypicalStaleness())
	}
	last := v.Between(3*quarter, 0)
	return (last.computeTypicalStaleness()-typicalBefore).Seconds() > minStalenessSlope*quarter.Seconds() &&
		last.Totals().Users.MaxStale == v.Totals().Users.MaxStale
}

// computeTypicalStaleness is the median of the oldest response of each window that has a stale one.
func (v *View) computeTypicalStaleness() time.Duration {
	var ages []time.Duration
	for _, stream := range filter(v.streams(), v.isUser) {
		for _, window := range v.windows(stream) {
			if window.Outcomes[record.Stale] > 0 {
				ages = append(ages, window.MaxStale)
			}
		}
	}
	if len(ages) < min(minStaleWindows, max(toWindowIndex(v.End()-v.From), 1)) {
		return 0
	}
	slices.Sort(ages)
	return ages[len(ages)/2]
}

// hasUnboundedStaleness needs a control, since a trial shorter than the TTL shows no strategy's bound.
// The control is another strategy whose staleness had stopped growing, or else the TTL itself.
func (a *Analysis) hasUnboundedStaleness(s *Strategy) bool {
	grows := func(s *Strategy) bool { return s.inAnyTrial((*View).stalenessGrows) }
	bounded := func(other *Strategy) bool { return other.Conclusive && other.Has(MetricMaxStale) && !grows(other) }
	return grows(s) && (slices.ContainsFunc(a.Strategies, bounded) || s.Metrics[MetricMaxStale].Max() > a.Run.Scenario.Cache.TTL.Seconds() || s.deferredExpiry())
}
