package experiment

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/klauspost/cpuid/v2"

	"github.com/cachequake/cachequake/internal/experiment/parallel"
	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/internal/redact"
	"github.com/cachequake/cachequake/internal/scale"
	"github.com/cachequake/cachequake/runner"
	"github.com/cachequake/cachequake/scenarios"
)

// activeRun is a run that is being saved, one trial at a time.
type activeRun struct {
	recorder     *Recorder
	environments *environmentPool
	scenario     *scenarios.Scenario
	run          *record.Run
	writer       *record.Writer
	// trialTime is how long the saved trials took, without the waits and repeats that other trials caused.
	trialTime time.Duration
	// model is nil unless the run is scaled. scenario is then the model's.
	model       *scale.Model
	isSelfCheck bool
	// ignoresLimitations is set for a second model, since whatever they distort shows as a disagreement with the first.
	ignoresLimitations bool
}

// createRun prepares a run in a subdirectory of the output directory, or with "." at its top level.
func (r *Recorder) createRun(environments *environmentPool, scenario *scenarios.Scenario, subdirectory string) (*activeRun, error) {
	redacted := scenario.Redacted()
	scenarioYAML, err := redacted.YAML()
	if err != nil {
		return nil, err
	}
	run := &record.Run{
		Format:   record.Format,
		Version:  r.Version,
		Started:  time.Now().UTC().Truncate(time.Second),
		Command:  append([]string{"cachequake"}, redact.Arguments(r.Arguments)...),
		Seed:     r.Seed,
		Repeat:   r.RepeatCount,
		Stack:    environments.servers,
		Machine:  record.Machine{OS: runtime.GOOS, Arch: runtime.GOARCH, CPU: cpuid.CPU.BrandName, Cores: runtime.GOMAXPROCS(0)},
		Scenario: *redacted,
	}
	r.Dispatcher.outputMu.Lock()
	defer r.Dispatcher.outputMu.Unlock()
	writer, err := r.Output.Create(subdirectory, run, scenarioYAML)
	if err != nil {
		return nil, err
	}
	return &activeRun{recorder: r, environments: environments, scenario: scenario, run: run, writer: writer}, nil
}

// hasTrials accepts a nil receiver.
func (a *activeRun) hasTrials() bool { return a != nil && len(a.run.Trials) > 0 }

// newJob describes the trial that will be saved as the run's trialNumber-th.
func (a *activeRun) newJob(strategy string, repeatIndex, trialNumber int) trialJob {
	trialCount := max(a.recorder.RepeatCount*len(a.scenario.Strategies), trialNumber)
	job := trialJob{
		plan:  runner.Plan{Scenario: a.scenario, Strategy: strategy, Repeat: repeatIndex, Seed: a.recorder.Seed + int64(repeatIndex), Executor: a.recorder.executor},
		label: fmt.Sprintf("%s %d/%d", a.scenario.Name, trialNumber, trialCount),
	}
	if a.isSelfCheck {
		job.label = a.scenario.Name + " self-check"
	}
	return job
}

// recordTrial runs one extra trial and saves it, unless the run is halted. It runs alone, since it replaces an inconclusive or failed trial.
func (a *activeRun) recordTrial(ctx context.Context, strategy string, repeatIndex int) error {
	if isHalted(a.run) {
		return nil
	}
	a.recorder.Dispatcher.estimator.repeatLoad(a.scenario.Duration.Std())
	return a.saveAttempt(a.attemptJob(ctx, a.newJob(strategy, repeatIndex, len(a.run.Trials)+1), parallel.Exclusive, func() {}))
}

// recordJobs runs jobs concurrently as far as they are admitted, and saves them in order until the run is halted.
// An error cancels the trials in progress, but those that have finished are still saved.
func (a *activeRun) recordJobs(ctx context.Context, jobs []trialJob) (firstErr error) {
	if len(jobs) > 1 {
		if err := a.environments.prepareOverlap(ctx, a.recorder.Dispatcher.scheduler, a.scenario); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for _, attempt := range parallel.InOrder(ctx, len(jobs), a.environments.maxTrials, func(ctx context.Context, index int, startNext func()) trialAttempt {
		if index == len(jobs)-1 && a.recorder.onLastAdmitted != nil {
			startNext = a.recorder.onLastAdmitted
		}
		return a.executeJob(ctx, jobs[index], startNext)
	}) {
		if firstErr = cmp.Or(firstErr, a.saveAttempt(attempt)); firstErr != nil {
			cancel()
		} else if isHalted(a.run) {
			break
		}
	}
	return firstErr
}

// saveAttempt returns the attempt's error, or adds its trial to the run.
func (a *activeRun) saveAttempt(attempt trialAttempt) error {
	defer attempt.closeRaw()
	if attempt.err != nil {
		return attempt.err
	}
	redactTrial(attempt.trial)
	a.recorder.Dispatcher.outputMu.Lock()
	defer a.recorder.Dispatcher.outputMu.Unlock()
	if err := a.writer.Add(attempt.trial); err != nil {
		return err
	}
	a.run.AppendTrial(attempt.trial)
	a.trialTime += attempt.elapsed
	if attempt.raw != nil {
		return attempt.raw.save(a.writer)
	}
	return nil
}
