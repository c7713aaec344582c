package experiment

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/cachequake/cachequake/internal/experiment/parallel"
	"github.com/cachequake/cachequake/scenarios"
)

const (
	maxParallelTrials = 32
	// maxAutoTrials bounds the memory of auto: each trial's servers use several hundred megabytes.
	maxAutoTrials = 8
)

// Dispatcher holds what the concurrent trials of one command share.
type Dispatcher struct {
	maxTrials int
	isAuto    bool
	logf      func(format string, args ...any)
	scheduler *parallel.Scheduler
	estimator timeEstimator
	halt      haltState
	// outputMu guards the Recorder's Output and its writers.
	outputMu sync.Mutex
}

// NewDispatcher takes the value of --parallel: a number of trials, or auto. logf must be safe for concurrent use.
func NewDispatcher(setting string, logf func(format string, args ...any)) (*Dispatcher, error) {
	coreCount := runtime.GOMAXPROCS(0)
	d := &Dispatcher{isAuto: strings.EqualFold(setting, "auto"), maxTrials: min(2*coreCount, maxAutoTrials), logf: logf}
	if !d.isAuto {
		var err error
		if d.maxTrials, err = strconv.Atoi(setting); err != nil || d.maxTrials < 1 || d.maxTrials > maxParallelTrials {
			return nil, fmt.Errorf("--parallel: %q is not auto or a number from 1 to %d", setting, maxParallelTrials)
		}
	}
	d.scheduler = parallel.NewScheduler(d.maxTrials, coreCount)
	return d, nil
}

// EstimateTimeLeft returns the time until the command's last trial ends, or 0 if that is not yet known.
func (d *Dispatcher) EstimateTimeLeft() time.Duration { return d.estimator.estimateTimeLeft() }

// runExclusive calls action while no trial is running, even after the command has been cancelled.
func (d *Dispatcher) runExclusive(action func()) {
	slot, _ := d.scheduler.Admit(context.Background(), parallel.Exclusive) // it fails only if its context ends
	defer slot.Release()
	action()
}

// limitTrials returns how many trials of scenario may run at once.
func (r *Recorder) limitTrials(scenario *scenarios.Scenario) (int, error) {
	d := r.Dispatcher
	switch reason := r.findSerialReason(scenario); {
	case reason == "" || d.maxTrials == 1:
		return d.maxTrials, nil
	case d.isAuto:
		d.logf("the trials of %s run one at a time: %s", scenario.Name, reason)
		return 1, nil
	default:
		return 0, fmt.Errorf("--parallel %d: the trials of %s must run one at a time: %s", d.maxTrials, scenario.Name, reason)
	}
}

// findSerialReason returns what two trials of scenario would share, or "" if each can have its own service and servers.
func (r *Recorder) findSerialReason(scenario *scenarios.Scenario) string {
	target := scenario.Target
	switch {
	case r.Kubernetes != nil:
		return "they share the Kubernetes workers"
	case slices.ContainsFunc(scenario.Faults, func(fault scenarios.Fault) bool { return fault.Do == scenarios.Exec }):
		return "the command of an exec fault could affect them all"
	case target == nil:
		return ""
	case scenario.IsAttached():
		return "they share the servers of target.attach"
	case target.URL != "":
		return "they share the service at target.url and the ports of target.servers"
	case target.Compose != nil:
		return "copies of target.compose could share its bind mounts and external volumes"
	default:
		return ""
	}
}
