package experiment

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/cachequake/cachequake/internal/analysis"
	"github.com/cachequake/cachequake/internal/deadline"
	"github.com/cachequake/cachequake/internal/experiment/parallel"
	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/internal/scale"
	"github.com/cachequake/cachequake/runner"
	"github.com/cachequake/cachequake/runner/schedule"
	"github.com/cachequake/cachequake/scenarios"
	"github.com/cachequake/cachequake/strategies"
)

// DefaultTrialBudget is the time within which scale auto fits each trial.
const DefaultTrialBudget = time.Minute

// estimateMaxRate is the QPS of an overload that this machine is expected to deliver. A calibration trial confirms it.
func estimateMaxRate() float64 {
	const ratePerCore, maxCoreCount = 5000, 8
	return float64(ratePerCore * min(runtime.GOMAXPROCS(0), maxCoreCount))
}

// modelBuilder builds scale models of one scenario, or of variations on it that replay the same traces.
type modelBuilder struct {
	catalogue strategies.Catalogue
	survey    *schedule.Survey // nil unless the scenario replays a trace
	samples   map[scenarios.Factors]traceSample
}

type traceSample struct {
	rowCount     int
	requestShare float64
}

func (r *Recorder) newModelBuilder(ctx context.Context, scenario *scenarios.Scenario) (*modelBuilder, error) {
	survey, err := deadline.Run(ctx, func(context.Context) (*schedule.Survey, error) { return schedule.SurveyTraces(scenario) })
	return &modelBuilder{catalogue: r.Harness.Catalogue, survey: survey, samples: map[scenarios.Factors]traceSample{}}, err
}

func (b *modelBuilder) buildModel(ctx context.Context, production *scenarios.Scenario, factors scenarios.Factors) (*scale.Model, error) {
	model, err := scale.Build(production, factors, b.catalogue)
	if err != nil || b.survey == nil {
		return model, err
	}
	model.Scenario.Sampling.TraceOffset = b.survey.ChooseOffset(factors.Count())
	sample, isRead := b.samples[factors]
	if !isRead {
		traces, err := deadline.Run(ctx, func(context.Context) (*schedule.Traces, error) { return schedule.ReadTraces(model.Scenario) })
		if err != nil {
			return nil, err
		}
		sample = traceSample{traces.RowCount(), traces.SampledShare()}
		b.samples[factors] = sample
	}
	return model, model.SetTraceSample(sample.rowCount, sample.requestShare)
}

// computePeakRate includes the traces that are replayed at their timestamps. survey may be nil.
func computePeakRate(scenario *scenarios.Scenario, survey *schedule.Survey) float64 {
	if survey == nil {
		return scenario.PeakRate()
	}
	const peakToMean = 1.5
	return scenario.PeakRate() + peakToMean*survey.TimedRate()
}

// estimateFactors returns the scenario's fixed factors or, for auto, those for this machine before any calibration.
func estimateFactors(scenario *scenarios.Scenario, peakRate float64, budget time.Duration) (scenarios.Factors, error) {
	if factors, isFixed := scenario.Scale.Factors(); isFixed {
		return factors, nil
	}
	return scale.ChooseFactors(scenario, peakRate, scale.Limits{Rate: estimateMaxRate(), Budget: cmp.Or(budget, DefaultTrialBudget)})
}

// chooseFactors returns the scenario's fixed factors or, for auto, the smallest with which a calibration trial delivers peakRate with headroom.
func (r *Recorder) chooseFactors(ctx context.Context, builder *modelBuilder, scenario *scenarios.Scenario, peakRate float64, budget time.Duration) (scenarios.Factors, error) {
	const maxAttempts = 8
	factors, err := estimateFactors(scenario, peakRate, budget)
	if err != nil || scenario.Scale != scenarios.AutoScale {
		return factors, err
	}
	for attempt := 1; ; attempt++ {
		model, err := builder.buildModel(ctx, scenario, factors)
		if err != nil {
			return factors, err
		}
		rate := peakRate / float64(factors.Load)
		problem, err := r.calibrate(ctx, model, calibrationHeadroom*rate)
		switch {
		case err != nil || problem == "":
			return factors, err
		case attempt == maxAttempts:
			return factors, fmt.Errorf("scale auto: not even %.0f requests per second were delivered (%s); set the factors, as in --scale %s", calibrationHeadroom*rate, problem, factors)
		}
		r.Logf("%.0f requests per second were not delivered (%s); raising the load factor", calibrationHeadroom*rate, problem)
		if factors, err = scale.ChooseFactors(scenario, peakRate, scale.Limits{Rate: min(rate*2/3, estimateMaxRate()), Budget: cmp.Or(budget, DefaultTrialBudget)}); err != nil {
			return factors, err
		}
	}
}

const (
	// calibrationFlushTime divides a calibration trial into a healthy part and an overload.
	calibrationFlushTime = 1500 * time.Millisecond
	maxCalibrationRows   = 10_000
	// calibrationHeadroom multiplies the rate, because a shared machine's speed varies by a third during a longer trial.
	calibrationHeadroom = 4.0 / 3
)

// calibrate runs a short trial of the model's service at rate, and saves nothing. It returns why the rate was not delivered, or "".
func (r *Recorder) calibrate(ctx context.Context, model *scale.Model, rate float64) (problem string, err error) {
	scenario := newCalibrationScenario(model.Scenario, rate)
	plan := runner.Plan{Scenario: scenario, Strategy: model.Strategies[scenario.Strategies[0]], Seed: r.Seed, Executor: r.executor}
	r.Logf("%s: calibrating at %.0f requests per second", scenario.Name, rate)
	slot, err := r.Dispatcher.scheduler.Admit(ctx, parallel.Exclusive)
	if err != nil {
		return "", err
	}
	defer slot.Release()
	if err := r.Dispatcher.halt.checkScenario(scenario); err != nil {
		return "", err
	}
	err = r.Harness.WithEnvironment(ctx, scenario, func(environment Environment) error {
		trial, err := environment.RunTrial(ctx, plan)
		if err != nil {
			return err
		}
		// The first requests are left out, because they open the connections.
		healthy := analysis.NewView(&record.Run{Scenario: *scenario}, trial, analysis.Scope{From: calibrationFlushTime / 3, Until: calibrationFlushTime - record.Step})
		if i := slices.IndexFunc(trial.Reasons, record.Reason.IsSaturation); i >= 0 {
			problem = string(trial.Reasons[i])
		} else if scenario.Target != nil && len(healthy.Breaches()) > 0 {
			problem = "the service missed the SLO with a warm cache"
		}
		return nil
	})
	return problem, err
}

// newCalibrationScenario sends all of the traffic as the model's first stream of users' reads, to few rows, and flushes the cache.
func newCalibrationScenario(model *scenarios.Scenario, rate float64) *scenarios.Scenario {
	s := model.Clone()
	s.Duration, s.Trigger = scenarios.Duration(2*calibrationFlushTime), nil
	s.Faults = []scenarios.Fault{{At: scenarios.Duration(calibrationFlushTime), Do: scenarios.Flush}}
	s.Cache.Start, s.Cache.TTL, s.SLO.Window = scenarios.Warm, scenarios.Duration(time.Hour), scenarios.DefaultSLOWindow
	stream := s.Traffic[max(slices.IndexFunc(s.Traffic, func(stream scenarios.Stream) bool { return stream.Op == scenarios.Read && !stream.Hostile }), 0)]
	stream.Rate, stream.Ramp, stream.From, stream.Until = rate, nil, 0, nil
	switch {
	case stream.Trace != nil:
		stream.Trace.Speed = 0
	case stream.Keys != nil:
		s.Data.Rows, stream.Keys.Skip = min(s.Data.Rows, max(maxCalibrationRows, stream.Keys.Count)), 0
	}
	s.Traffic = []scenarios.Stream{stream}
	return s
}
