package experiment

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cachequake/cachequake/internal/experiment/parallel"
	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/runner"
	"github.com/cachequake/cachequake/runner/kubernetes"
	"github.com/cachequake/cachequake/scenarios"
)

// fakeMachine runs the trials of its fakeEnvironments.
type fakeMachine struct {
	activeCount, attemptCount atomic.Int64
	// overlappedStartCount counts the servers that were started while a trial was running.
	overlappedStartCount atomic.Int64
	// interfere, if set, is applied to each trial that overlaps another.
	interfere func(*record.Trial) error
}

func (m *fakeMachine) openEnvironment() (Environment, error) {
	m.overlappedStartCount.Add(min(m.activeCount.Load(), 1))
	return &fakeEnvironment{fakeMachine: m}, nil
}

type fakeEnvironment struct {
	*fakeMachine
	isBusy atomic.Bool
}

func (e *fakeEnvironment) RunTrial(_ context.Context, plan runner.Plan) (*record.Trial, error) {
	if e.isBusy.Swap(true) {
		panic("the environment is in use, or its last trial failed")
	}
	attemptNumber, isShared := e.attemptCount.Add(1), e.activeCount.Add(1) > 1
	defer e.activeCount.Add(-1)
	time.Sleep(plan.Scenario.Duration.Std())
	trial := &record.Trial{Strategy: plan.Strategy, Repeat: plan.Repeat, Seed: plan.Seed}
	if e.interfere != nil && (isShared || e.attemptCount.Load() > attemptNumber) {
		if err := e.interfere(trial); err != nil {
			return nil, err
		}
	}
	e.isBusy.Store(false)
	return trial, nil
}

func (*fakeEnvironment) Servers() record.Stack { return record.Stack{} }
func (*fakeEnvironment) Close() error          { return nil }

type nopObserver struct{}

func (nopObserver) Update(runner.Progress) {}
func (nopObserver) Finish(*record.Trial)   {}

// recordFakeRun runs twelve trials of 10 s, which two cores allow to overlap in part. It returns the saved trials, and the elapsed time.
func recordFakeRun(t *testing.T, setting string, machine *fakeMachine, scenarioSettings ...string) (savedTrials []string, elapsed time.Duration) {
	scenario, err := scenarios.Load("avalanche", scenarios.Options{Set: append(scenarioSettings, "duration=10s")})
	if err != nil {
		t.Fatal(err)
	}
	output, err := record.OpenOutput(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	synctest.Test(t, func(t *testing.T) {
		dispatcher, err := NewDispatcher(setting, t.Logf)
		if err != nil {
			t.Fatal(err)
		}
		dispatcher.scheduler = parallel.NewScheduler(dispatcher.maxTrials, 2)
		recorder := &Recorder{
			Output: output, Dispatcher: dispatcher, Seed: 7, RepeatCount: 2,
			ObserveTrial: func(runner.Plan, string) TrialObserver { return nopObserver{} },
		}
		pool := &environmentPool{maxTrials: dispatcher.maxTrials, openExtra: machine.openEnvironment, idle: []Environment{&fakeEnvironment{fakeMachine: machine}}}
		start := time.Now()
		if _, err := recorder.recordTrials(t.Context(), pool, scenario, "."); err != nil {
			t.Fatal(err)
		}
		elapsed = time.Since(start)
	})
	run, fileErrors, err := record.Open(output.Dir())
	if err := errors.Join(append(fileErrors, err)...); err != nil {
		t.Fatal(err)
	}
	for _, trial := range run.Trials {
		savedTrials = append(savedTrials, fmt.Sprint(trial.Strategy, trial.Repeat, trial.Seed, trial.Reasons, len(trial.Streams)))
	}
	return savedTrials, elapsed
}

func TestParallelRunSavesTheSameTrialsSooner(t *testing.T) {
	want, serialTime := recordFakeRun(t, "1", &fakeMachine{})
	machine := &fakeMachine{}
	got, parallelTime := recordFakeRun(t, "4", machine)
	if startCount := machine.overlappedStartCount.Load(); startCount != 0 {
		t.Errorf("%d servers started beside a trial that leaves no core for them, want 0", startCount)
	}
	if len(want) != 12 || !slices.Equal(got, want) {
		t.Errorf("saved %q, want the 12 of %q", got, want)
	}
	if serialTime != 2*time.Minute || parallelTime < 80*time.Second || parallelTime > 95*time.Second {
		t.Errorf("took %s and %s, want 2m and 80s to 95s", serialTime, parallelTime)
	}
}

func TestAttacksDoNotOverlapOnTwoCores(t *testing.T) {
	_, elapsed := recordFakeRun(t, "4", &fakeMachine{}, "traffic=[{rate: 1500}, {hostile: true, from: 1s, until: 9s, rate: 2500, keys: {dist: absent}}]")
	if want := 11*8500*time.Millisecond + 10*time.Second; elapsed != want {
		t.Errorf("took %s, want %s", elapsed, want)
	}
}

func TestTrialWithInterferenceIsReplacedByOneThatRunsAlone(t *testing.T) {
	want, _ := recordFakeRun(t, "1", &fakeMachine{})
	for name, interfere := range map[string]func(*record.Trial) error{
		"error": func(*record.Trial) error { return errors.New("address already in use") },
		"starvation": func(trial *record.Trial) error { //nolint:unparam // the map fixes the signature
			trial.Reasons, trial.InconclusiveMessages = []record.Reason{record.CPUStarved}, []string{"CPU starvation."}
			return nil
		},
		"lag": func(trial *record.Trial) error { //nolint:unparam // the map fixes the signature
			lag := record.NewRecorder()
			lag.Add(30 * time.Millisecond)
			trial.Streams = []record.Stream{{Windows: []record.Window{{Lag: lag.Take()}}}}
			return nil
		},
	} {
		machine := &fakeMachine{interfere: interfere}
		got, _ := recordFakeRun(t, "4", machine)
		// Without the backoff, all 12 would be attempted twice.
		if attemptCount := machine.attemptCount.Load(); !slices.Equal(got, want) || attemptCount < 14 || attemptCount > 18 {
			t.Errorf("%s: saved %q in %d attempts, want %q in 14 to 18", name, got, attemptCount, want)
		}
	}
}

func TestSharedResourcesLimitTrialsToOne(t *testing.T) {
	for name, test := range map[string]struct {
		scenario   scenarios.Scenario
		kubernetes *kubernetes.Options
		isSerial   bool
	}{
		"toy":        {},
		"command":    {scenario: scenarios.Scenario{Target: &scenarios.Target{Command: []string{"serve"}}}},
		"url":        {scenario: scenarios.Scenario{Target: &scenarios.Target{URL: "http://127.0.0.1:1"}}, isSerial: true},
		"attach":     {scenario: scenarios.Scenario{Target: &scenarios.Target{Attach: &scenarios.Attach{}}}, isSerial: true},
		"compose":    {scenario: scenarios.Scenario{Target: &scenarios.Target{Compose: &scenarios.Compose{}}}, isSerial: true},
		"exec fault": {scenario: scenarios.Scenario{Faults: []scenarios.Fault{{Do: scenarios.Exec}}}, isSerial: true},
		"kubernetes": {kubernetes: &kubernetes.Options{}, isSerial: true},
	} {
		for _, setting := range []string{"1", "2", "Auto"} {
			dispatcher, err := NewDispatcher(setting, t.Logf)
			if err != nil {
				t.Fatal(err)
			}
			got, err := (&Recorder{Dispatcher: dispatcher, Kubernetes: test.kubernetes}).limitTrials(&test.scenario)
			if (err != nil) != (test.isSerial && setting == "2") || (got > 1) != (!test.isSerial && setting != "1") {
				t.Errorf("%s with --parallel %s: got %d trials and error %v", name, setting, got, err)
			}
		}
	}
}

func TestInvalidParallelSettingIsRejected(t *testing.T) {
	for _, setting := range []string{"", "0", "-1", "33", "1.5", "all"} {
		if _, err := NewDispatcher(setting, t.Logf); err == nil {
			t.Errorf("--parallel %q was accepted", setting)
		}
	}
}

func TestTimeLeftFollowsTheMeasuredPace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var estimator timeEstimator
		estimator.announceLoad(100 * time.Second)
		estimator.queueLoad(50 * time.Second)
		time.Sleep(time.Minute) // the servers start
		if got := estimator.estimateTimeLeft(); got != 0 {
			t.Errorf("got %s before any load, want 0s", got)
		}
		estimator.completeLoad(time.Second)
		time.Sleep(9 * time.Second)
		estimator.completeLoad(19 * time.Second)
		estimator.repeatLoad(10 * time.Second)
		if got := estimator.estimateTimeLeft(); got != 45*time.Second {
			t.Errorf("got %s for 90s of load at twice real time, want 45s", got)
		}
	})
}
