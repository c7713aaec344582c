package scale

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/scenarios"
)

const (
	// countTolerance and concurrencyTolerance are the largest relative rounding errors.
	// A limit on concurrency sets the throughput, and with it the recovery time, so its tolerance is lower.
	countTolerance       = 0.25
	concurrencyTolerance = 0.1
	// MinTimeRatio is how many times a scaled time must exceed an unscaled one that it interacts with, for an error of about 10%.
	MinTimeRatio = 10
	// minCount is the fewest rows, or requests of a stream, that a model needs.
	minCount = 100

	lowerFactorsHint = "Lower the factors, or raise --budget."
	lowerTimeHint    = "Lower the time factor: shorten duration, or raise --budget."
)

// limitation is a part of production that the model does not represent.
type limitation struct {
	// strategy is "" if it concerns every strategy.
	strategy string
	reason   record.Reason
	message  string
	// affects reports whether it mattered in a trial. If it is nil, it always does.
	affects func(*record.Trial) bool
}

func (m *Model) addLimitation(reason record.Reason, format string, args ...any) {
	m.addStrategyLimitation("", reason, format, args...)
}

func (m *Model) addStrategyLimitation(strategy string, reason record.Reason, format string, args ...any) {
	m.limitations = append(m.limitations, limitation{strategy: strategy, reason: reason, message: fmt.Sprintf(format, args...)})
}

// ListWarnings returns the messages of the limitations that are certain to make a trial inconclusive.
func (m *Model) ListWarnings() (messages []string) {
	for _, l := range m.limitations {
		if l.affects == nil && !slices.Contains(messages, l.message) {
			messages = append(messages, l.message)
		}
	}
	return messages
}

// MarkLimitations marks a trial of the model inconclusive for each limitation that affects it.
func (m *Model) MarkLimitations(trial *record.Trial) {
	for _, l := range m.limitations {
		if cmp.Or(l.strategy, trial.Strategy) == trial.Strategy && (l.affects == nil || l.affects(trial)) && !slices.Contains(trial.InconclusiveMessages, l.message) {
			trial.MarkInconclusive(l.reason, l.message)
		}
	}
}

func isInaccurate(value, exact, tolerance float64) bool {
	return math.Abs(value-exact) > tolerance*exact
}

// checkConcurrency checks the rounding of a per-instance limit on concurrent queries. The error matters if the limit is
// below the database's workers, where it sets the throughput, or if it changes the wait inside the database.
func (m *Model) checkConcurrency(strategy, name string, scaled, exact float64) {
	db, instanceCount := m.Scenario.DB, float64(m.Scenario.Service.Instances)
	lowerTotal, waitError := min(scaled, exact)*instanceCount, math.Abs(scaled-exact)*instanceCount/db.Capacity()
	limitsThroughput := lowerTotal < (1-concurrencyTolerance)*db.Concurrency()
	if !isInaccurate(scaled, exact, concurrencyTolerance) || !limitsThroughput && waitError < m.Scenario.Service.Timeout.Seconds()/MinTimeRatio {
		return
	}
	limitQPS := db.Capacity() * min(lowerTotal/db.Concurrency(), 1)
	m.limitations = append(m.limitations, limitation{
		strategy: strategy, reason: record.ResourceNotScalable,
		message: fmt.Sprintf("%s would be %.2g for each instance of the model, and is rounded to %g. %s", name, exact, scaled, lowerFactorsHint),
		affects: func(trial *record.Trial) bool { return computePeakDemand(trial) > limitQPS/2 },
	})
}

// computePeakDemand returns the highest QPS between two samples, or infinity if demand was not measured.
func computePeakDemand(trial *record.Trial) (peak float64) {
	samples := trial.Series[record.DBDemand]
	if len(samples) < 2 {
		return math.Inf(1)
	}
	for i, sample := range samples[1:] {
		peak = max(peak, float64(sample.Value-samples[i].Value)/max(sample.At-samples[i].At, record.Step).Seconds())
	}
	return peak
}

// checkScenario finds the limitations that do not come from rounding one setting.
func (m *Model) checkScenario() {
	s := m.Scenario
	if m.factors.Count() > 1 && s.Data.Rows < minCount {
		m.addLimitation(record.KeysNotScalable, "The model has %d rows, and needs %d. %s", s.Data.Rows, minCount, lowerFactorsHint)
	}
	for _, stream := range s.Traffic {
		m.checkStream(stream)
	}
	for i := range s.Faults {
		m.checkFault(m.production.Faults[i])
	}
	if m.factors.Load > 1 {
		m.checkShedding()
	}
	if m.factors.Time > 1 {
		m.checkTimes()
	}
	if s.Target != nil {
		m.checkTarget()
	}
}

// checkShedding finds a model so small that a limiter's bucket or queue, of 100 ms of queries by default, holds only a few.
// It then overflows by chance, long after production's would have stopped.
func (m *Model) checkShedding() {
	const minInstanceQPS = 40
	instanceQPS := m.Scenario.DB.Capacity() / float64(m.Scenario.Service.Instances)
	if instanceQPS == 0 || instanceQPS >= minInstanceQPS {
		return
	}
	m.limitations = append(m.limitations, limitation{
		reason:  record.ResourceNotScalable,
		message: fmt.Sprintf("Requests were shed, and the model's database has %.3g QPS for each instance. Under %d, a limiter sheds too many by chance. %s", instanceQPS, minInstanceQPS, lowerFactorsHint),
		affects: func(trial *record.Trial) bool {
			return slices.ContainsFunc(trial.Streams, func(stream record.Stream) bool {
				outcomes := sumWindows(stream).Outcomes
				return outcomes[record.Shed]+outcomes[record.Degraded] > 0
			})
		},
	})
}

func (m *Model) checkStream(stream scenarios.Stream) {
	if m.factors.Count() == 1 {
		return
	}
	if stream.SendsWholeRequests() {
		m.addLimitation(record.KeysNotScalable, "The requests of %q name no row, so their keys cannot be merged or sampled. Use keys, or a trace of keys.", stream.Name)
	}
	if stream.Hostile {
		return
	}
	m.limitations = append(m.limitations, limitation{
		reason:  record.StreamNotScalable,
		message: fmt.Sprintf("The stream %q has fewer than %d requests in the model, too few to represent it. Remove the stream, lower the factors, or raise --budget.", stream.Name, minCount),
		affects: func(trial *record.Trial) bool {
			index := slices.IndexFunc(trial.Streams, func(s record.Stream) bool { return s.Name == stream.Name })
			return index < 0 || sumWindows(trial.Streams[index]).Requests() < minCount
		},
	})
}

// sumWindows leaves out the histograms.
func sumWindows(stream record.Stream) *record.Window {
	var sum record.Window
	for _, window := range stream.Windows {
		window.Latency, window.Lag = record.Histogram{}, record.Histogram{}
		sum.Merge(&window)
	}
	return &sum
}

func (m *Model) checkFault(fault scenarios.Fault) {
	s := m.Scenario
	isInstanceFault := fault.Do == scenarios.InstanceKill || fault.Do == scenarios.InstanceRestart
	isFailover := s.Cache.Topology != scenarios.Single && (fault.Do == scenarios.RedisKill || fault.Do == scenarios.RedisFreeze)
	switch {
	case isInstanceFault && m.computeInstanceRatio() > 1:
		m.addLimitation(record.InstancesNotScalable, "%s affects one of %d instances in the model, and one of %d in production.", fault.Do, s.Service.Instances, m.production.Service.Instances)
	case m.factors.Time > 1 && (isFailover || isInstanceFault || fault.Command != nil):
		m.addLimitation(record.TimeNotScalable, "After %s, a restart or a failover takes real time, which the time factor cannot divide. %s", fault.Do, lowerTimeHint)
	case fault.Do == scenarios.RedisBandwidth && !fault.Shared && m.factors.Load > 1 && (s.Target != nil || s.Service.RedisClient != scenarios.Batched):
		m.addLimitation(record.ResourceNotScalable, "%s limits each connection, and the connection count does not scale with this Redis client.", fault.Do)
	case fault.Do == scenarios.Preheat:
		// The service preheats with half of the workers, rounded down, on one instance.
		instanceCount := float64(s.Service.Instances)
		exact := float64(max(m.production.DB.Workers/2, 1)) / float64(m.factors.Load)
		m.checkConcurrency("", "The concurrency of the preheat fault", float64(max(s.DB.Workers/2, 1))/instanceCount, exact/instanceCount)
	}
}

// checkTimes finds the times that the time factor brings too close to the timeout or the query cost, which it does not divide.
func (m *Model) checkTimes() {
	s, production := m.Scenario, m.production
	checkLength := func(name string, length, minLength scenarios.Duration) {
		if scaled := m.divideTime(length); scaled < minLength {
			m.addLimitation(record.TimeNotScalable, "%s is %s, which is %s in the model, and must be at least %s there. %s", name, length, scaled, minLength, lowerTimeHint)
		}
	}
	minFaultLength := MinTimeRatio * s.Service.Timeout
	minTTL := MinTimeRatio * max(s.DB.QueryCost+s.Service.BuildTime, scenarios.Duration(record.Step/MinTimeRatio))
	checkLength("cache.ttl", production.Cache.TTL, minTTL)
	for _, fault := range production.Faults {
		if ttl, isTuned := fault.TunedTTL(); isTuned {
			checkLength("The tuned cache.ttl", ttl, minTTL)
		}
		if fault.For > 0 {
			checkLength("The length of "+string(fault.Do), fault.For, minFaultLength)
		}
	}
	for _, stream := range production.Traffic {
		checkLength(fmt.Sprintf("The length of the stream %q", stream.Name), *cmp.Or(stream.Until, &production.Duration)-stream.From, minFaultLength)
		if stream.Keys != nil && stream.Keys.Dist == scenarios.Hot {
			m.addLimitation(record.TimeNotScalable, "A stampede on the hot keys of %q lasts one query, which the time factor cannot divide. %s", stream.Name, lowerTimeHint)
		}
	}
	for _, line := range production.Expect {
		checkLength("The window of the expect line on "+line.Metric, *cmp.Or(line.Until, &production.Duration)-line.From, scenarios.Duration(5*record.Step))
	}
}
