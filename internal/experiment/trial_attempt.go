package experiment

import (
	"context"
	"fmt"
	"time"

	"github.com/cachequake/cachequake/internal/experiment/parallel"
	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/runner"
)

// trialJob is one trial that a run needs.
type trialJob struct {
	plan runner.Plan
	// label is as for Recorder.ObserveTrial.
	label string
}

// trialAttempt is one execution of a trialJob.
type trialAttempt struct {
	// trial is nil if err is set.
	trial *record.Trial
	err   error
	// raw is nil unless the requests are saved.
	raw *rawResults
	// elapsed excludes the waits for cores and for new servers.
	elapsed time.Duration
	// interference is "" unless the attempt overlapped other work, and shows a sign of having been affected by it.
	interference string
}

func (t trialAttempt) closeRaw() {
	if t.raw != nil {
		t.raw.file.Close()
	}
}

// executeJob runs a trial, and runs it again alone if its neighbours may have affected it. The repeat has the same seed,
// and replaces the first attempt, so the saved trials do not depend on --parallel.
func (a *activeRun) executeJob(ctx context.Context, job trialJob, onAdmitted func()) trialAttempt {
	dispatcher := a.recorder.Dispatcher
	attempt := a.attemptJob(ctx, job, a.environments.computeDemand(a.scenario), onAdmitted)
	a.environments.backoff.countAttempt(attempt.interference != "")
	if attempt.interference == "" {
		return attempt
	}
	attempt.closeRaw()
	dispatcher.logf("%s  %s: discarded, and will be repeated alone (%s)", job.label, job.plan.Strategy, attempt.interference)
	dispatcher.estimator.repeatLoad(a.scenario.Duration.Std())
	return a.attemptJob(ctx, job, parallel.Exclusive, func() {})
}

// describeInterference returns "" if the attempt shows no sign that other trials affected it.
func (t trialAttempt) describeInterference() string {
	// maxSharedLag is well below the tolerance of a trial that runs alone. At 20 ms, the success rate of a CPU-bound strategy was a point lower.
	const maxSharedLag = 15 * time.Millisecond
	if t.err != nil {
		return t.err.Error()
	}
	if len(t.trial.Reasons) > 0 {
		return string(t.trial.Reasons[0])
	}
	var lags []record.Histogram
	for _, stream := range t.trial.Streams {
		for _, window := range stream.Windows {
			lags = append(lags, window.Lag)
		}
	}
	if lag, _ := record.Sum(lags...).Quantile(0.99); lag > maxSharedLag {
		return fmt.Sprintf("generator lag of %s at p99", lag.Round(time.Millisecond))
	}
	return ""
}

// attemptJob waits for demandCores, and runs the trial on servers that no other trial is using.
func (a *activeRun) attemptJob(ctx context.Context, job trialJob, demandCores float64, onAdmitted func()) (attempt trialAttempt) {
	slot, err := a.recorder.Dispatcher.scheduler.Admit(ctx, demandCores)
	if err != nil {
		return trialAttempt{err: err}
	}
	defer slot.Release()
	var observer TrialObserver
	defer func() {
		shownTrial := attempt.trial
		if isCancelled := attempt.err != nil && ctx.Err() != nil; slot.WasShared() && !isCancelled {
			if attempt.interference = attempt.describeInterference(); attempt.interference != "" {
				shownTrial = nil
			}
		}
		if observer != nil {
			observer.Finish(shownTrial)
		}
	}()
	onAdmitted()
	halt := &a.recorder.Dispatcher.halt
	if err := halt.checkScenario(a.scenario); err != nil {
		return trialAttempt{err: err}
	}
	environment, err := a.environments.acquire(ctx, slot)
	if err == nil { // the backoff may have changed the demand during the wait
		err = slot.StaggerStart(ctx, a.environments.computeDemand(a.scenario), a.scenario.Duration.Std(), computeAttackSpan(a.scenario))
	}
	if err != nil {
		return trialAttempt{err: err}
	}
	if a.recorder.SaveRaw {
		file, err := a.writer.CreateRaw()
		if err != nil {
			return trialAttempt{err: err}
		}
		attempt.raw = newRawResults(file, job.plan)
		job.plan.OnResult = attempt.raw.add
	}
	observer = a.recorder.ObserveTrial(job.plan, job.label)
	start := time.Now()
	attempt.trial, attempt.err = a.runObservedTrial(ctx, environment, job.plan, observer)
	if attempt.elapsed = time.Since(start); attempt.err == nil {
		halt.addTrial(a.scenario, attempt.trial)
		a.environments.release(environment)
	}
	return attempt
}

// runObservedTrial passes the trial's progress to observer and to the time estimate.
func (a *activeRun) runObservedTrial(ctx context.Context, environment Environment, plan runner.Plan, observer TrialObserver) (*record.Trial, error) {
	duration := a.scenario.Duration.Std()
	var completed time.Duration
	advanceEstimate := func(elapsed time.Duration) {
		a.recorder.Dispatcher.estimator.completeLoad(elapsed - completed)
		completed = elapsed
	}
	plan.OnProgress = func(progress runner.Progress) {
		advanceEstimate(min(progress.Elapsed, duration))
		observer.Update(progress)
	}
	trial, err := a.runTrial(ctx, environment, plan)
	advanceEstimate(duration)
	return trial, err
}
