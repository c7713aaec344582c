package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cachequake/cachequake/internal/analysis"
	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/strategies"
)

// describeCosts gives what s was seen to cost, and then what it is declared to cost that the trial could not have shown.
func (a *Report) describeCosts(s *analysis.Strategy) []string {
	costs := a.listMeasuredCosts(s)
	text := "This trial showed no cost in latency, shed requests or Redis's memory."
	if a.Baseline() == nil {
		text = fmt.Sprintf("It costs %s; with no baseline to compare it with, there may be more.", cmp.Or(joinWords(costs), "no shed requests"))
	} else if len(costs) > 0 {
		text = "It costs " + joinWords(costs) + "."
	}
	switch {
	case !s.Has(analysis.MetricMaxStale):
		text += " Staleness could not be measured."
	case !s.TestedStaleness():
		text += " The scenario has no writes, so staleness was not tested."
	case s.Median(record.Stale.String()) == 0:
		text += " No response was stale."
	}
	return append([]string{text}, a.describeUntestedCosts(s)...)
}

func (a *Report) listMeasuredCosts(s *analysis.Strategy) (costs []string) {
	base := a.Baseline()
	for _, metric := range a.CostlierMetrics(s) {
		phrase := map[string]string{
			analysis.MetricP50: "a median latency of %s", analysis.MetricP99: "a p99 of %s", analysis.MetricRedisBytes: "%s of Redis memory",
			analysis.MetricCommands: "%s Redis commands", analysis.MetricQueries: "%s database queries",
		}[metric]
		costs = append(costs, fmt.Sprintf(phrase+" (%s without it)", formatMetricText(s, metric), formatMetricText(base, metric)))
	}
	if s.Has(analysis.MetricLockWait) {
		costs = append(costs, "lock waits of "+formatMetricText(s, analysis.MetricLockWait)+" at p99")
	}
	if stale := record.Stale.String(); s.Median(stale) > 0 {
		cost := fmt.Sprintf("%s, up to %s old", formatCount(s.Median(stale), "stale response"), formatMetricText(s, analysis.MetricMaxStale))
		if a.TooStale(s) {
			cost += ", which is past the SLO's " + formatDuration(a.Run.Scenario.SLO.MaxStale)
		}
		if base != nil && base.Has(stale) {
			cost += fmt.Sprintf(" (%s without it)", formatMetricText(base, stale))
		}
		costs = append(costs, cost)
	}
	if s.ShedShare() > 0 {
		costs = append(costs, formatPercent(s.ShedShare())+" of users' requests shed or given a fallback")
	}
	if s.Median(analysis.MetricWarmup) > 0 {
		costs = append(costs, formatMetricText(s, analysis.MetricWarmup)+" warm-up queries")
	}
	return costs
}

func (a *Report) describeUntestedCosts(s *analysis.Strategy) (all []string) {
	for _, name := range s.Trials[0].Mitigations {
		mitigation, known := a.findMitigation(name)
		var risks []string
		for _, risk := range s.UntestedRisks(mitigation) {
			risks = append(risks, fmt.Sprintf("%s (with %s)", risk.Effect, risk.When))
		}
		switch {
		case len(risks) > 0:
			all = append(all, fmt.Sprintf("Costs of %s that this scenario did not test: %s.", name, strings.Join(risks, "; ")))
		case len(mitigation.Risks) > 0:
		case mitigation.Costs != "":
			all = append(all, fmt.Sprintf("Declared costs of %s, which this scenario may not have tested: %s", name, mitigation.Costs))
		case known:
			all = append(all, name+" declares no costs, so it may have some that this scenario did not test.")
		default:
			all = append(all, name+" is not in this program's catalogue, so its declared costs are not listed.")
		}
	}
	return all
}

func (a *Report) collectAdvice(s *analysis.Strategy) (all []string) {
	observations := a.Observations(s)
	for _, name := range observations.Mitigations {
		if mitigation, _ := a.findMitigation(name); mitigation.Advice != nil {
			// Related mitigations may give the same advice.
			if collectAdvice := mitigation.Advice(observations); collectAdvice != "" && !slices.Contains(all, collectAdvice) {
				all = append(all, collectAdvice)
			}
		}
	}
	return all
}

func (a *Report) findMitigation(name string) (strategies.Mitigation, bool) {
	i := slices.IndexFunc(a.catalogue, func(m strategies.Mitigation) bool { return m.Name == name })
	if i < 0 {
		return strategies.Mitigation{}, false
	}
	return a.catalogue[i], true
}
