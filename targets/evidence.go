package targets

import (
	"fmt"
	"slices"

	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/scenarios"
)

// Evidence is a finished trial, to be checked for reasons why it is inconclusive.
type Evidence struct {
	Scenario *scenarios.Scenario
	Trial    *record.Trial
}

// MarkInconclusive adds an inconclusive reason to the trial, with a formatted message.
func (e Evidence) MarkInconclusive(reason record.Reason, format string, arguments ...any) {
	e.Trial.MarkInconclusive(reason, fmt.Sprintf(format, arguments...))
}

// HasFault reports whether the scenario has a fault of any of these kinds.
func (e Evidence) HasFault(kinds ...scenarios.FaultKind) bool {
	return slices.ContainsFunc(e.Scenario.Faults, func(fault scenarios.Fault) bool { return slices.Contains(kinds, fault.Do) })
}

// HasCacheOutage reports whether a fault stops the cache from responding.
func (e Evidence) HasCacheOutage() bool {
	return e.HasFault(scenarios.RedisFreeze, scenarios.RedisKill)
}

// CounterTotal returns a counter's last value, and whether it was sampled after 0s.
func (e Evidence) CounterTotal(signal record.Signal) (value int64, isMeasured bool) {
	if series := e.Trial.Series[signal]; len(series) > 1 {
		return series[len(series)-1].Value, true
	}
	return 0, false
}

// CountRequests sums the requests of every window.
func CountRequests(streams ...record.Stream) (count int64) {
	for _, stream := range streams {
		for _, window := range stream.Windows {
			count += window.Requests()
		}
	}
	return count
}
