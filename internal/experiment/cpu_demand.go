package experiment

import (
	"cmp"
	"slices"
	"time"

	"github.com/cachequake/cachequake/internal/experiment/parallel"
	"github.com/cachequake/cachequake/scenarios"
)

// estimateDemand returns the number of cores that a trial uses under stress, including its servers and its service.
// The costs are from profiles on a slow virtual machine, so most machines have cores to spare.
func estimateDemand(scenario *scenarios.Scenario) (cores float64) {
	const (
		coresPerInstance = 0.03
		// These are CPU seconds. Below batchingRate, most requests also pay for waking each process.
		requestCost, wakeUpCost, batchingRate = 35e-6, 100e-6, 4000
		queryCost                             = 300e-6
		externalRequestCost                   = 1e-3
		// Seeding and warming more rows than this keeps a core busy for seconds.
		maxLightRows = 100_000
	)
	// The first saturates the CPU by design, and the second has no known rate.
	if scenario.DB.HeavyRounds > 0 || slices.ContainsFunc(scenario.Traffic, scenarios.Stream.KeepsTraceTimes) {
		return parallel.Exclusive
	}
	requestRate := scenario.PeakRate() * float64(1+scenario.Client.Retries)
	queryRate := requestRate
	if capacity := scenario.DB.Capacity(); capacity > 0 {
		queryRate = min(requestRate, capacity)
	}
	cores = coresPerInstance*float64(scenario.Service.Instances) + requestCost*requestRate + wakeUpCost*min(requestRate, batchingRate) + queryCost*queryRate
	if scenario.Target != nil {
		cores += externalRequestCost * requestRate
	}
	if scenario.Data.Rows > maxLightRows {
		cores++
	}
	return cores
}

// computeAttackSpan returns the time from the first hostile request to the last one's timeout, or 0 if there is none.
// The other failures end once the cache has refilled, which takes an unknown time.
func computeAttackSpan(scenario *scenarios.Scenario) time.Duration {
	from, until := scenario.Duration, scenarios.Duration(0)
	for _, stream := range scenario.Traffic {
		if stream.Hostile {
			from, until = min(from, stream.From), max(until, *cmp.Or(stream.Until, &scenario.Duration)+scenario.Service.Timeout)
		}
	}
	return max(until-from, 0).Std()
}
