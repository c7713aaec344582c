package experiment

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cachequake/cachequake/internal/experiment/parallel"
	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/scenarios"
)

// environmentPool gives each concurrent trial its own servers, which later trials reuse. It is safe for concurrent use.
type environmentPool struct {
	// maxTrials is how many trials may run at once.
	maxTrials int
	servers   record.Stack
	openExtra func() (Environment, error)

	mu           sync.Mutex
	idle, extras []Environment
	backoff      demandBackoff
}

// withEnvironments starts the first servers for scenario, calls use, and removes all the servers even if use fails.
func (r *Recorder) withEnvironments(ctx context.Context, scenario *scenarios.Scenario, use func(*environmentPool) error) error {
	maxTrials, err := r.limitTrials(scenario)
	if err != nil {
		return err
	}
	return r.withEnvironmentLimit(ctx, scenario, maxTrials, use)
}

// withEnvironmentLimit is withEnvironments for at most maxTrials at once. With 1, no trial of another run overlaps them either.
func (r *Recorder) withEnvironmentLimit(ctx context.Context, scenario *scenarios.Scenario, maxTrials int, use func(*environmentPool) error) error {
	pool := &environmentPool{maxTrials: maxTrials, openExtra: func() (Environment, error) { return r.Harness.openExtraEnvironment(ctx, scenario) }}
	slot, err := r.Dispatcher.scheduler.Reserve(ctx, max(pool.computeDemand(scenario), serverStartCores))
	if err != nil {
		return err
	}
	releaseSlot := sync.OnceFunc(slot.Release)
	defer releaseSlot()
	return r.Harness.WithEnvironment(ctx, scenario, func(first Environment) error {
		releaseSlot()
		pool.servers, pool.idle = first.Servers(), []Environment{first}
		return errors.Join(use(pool), pool.closeExtras())
	})
}

// openExtraEnvironment starts more servers for a scenario whose trials may be running.
func (h Harness) openExtraEnvironment(ctx context.Context, scenario *scenarios.Scenario) (Environment, error) {
	h.Stack.Log = func(string) {} // the first environment has logged the same lines
	scenarioCopy := *scenario     // the target may set its row count
	environment, err := h.openEnvironment(ctx, &scenarioCopy)
	if err == nil && scenarioCopy.Data.Rows != scenario.Data.Rows {
		err = fmt.Errorf("the target's set-up created %d rows on one database and %d on another", scenario.Data.Rows, scenarioCopy.Data.Rows)
		return nil, errors.Join(err, environment.Close())
	}
	return environment, err
}

// Starting a database server uses serverStartCores for serverStartTime.
const serverStartCores, serverStartTime = 1, 3 * time.Second

// prepareOverlap starts the servers of a second trial now, if starting them beside the first trial would overload the cores.
func (p *environmentPool) prepareOverlap(ctx context.Context, scheduler *parallel.Scheduler, scenario *scenarios.Scenario) error {
	p.mu.Lock()
	hasExtra := len(p.extras) > 0
	p.mu.Unlock()
	if demand := p.computeDemand(scenario); hasExtra || !scheduler.HasCores(demand) || scheduler.HasCores(demand+serverStartCores) {
		return nil
	}
	slot, err := scheduler.Reserve(ctx, serverStartCores)
	if err != nil {
		return err
	}
	defer slot.Release()
	environment, err := p.addExtra()
	if err == nil {
		p.release(environment)
	}
	return err
}

// acquire returns idle servers, or starts new ones in slot.
func (p *environmentPool) acquire(ctx context.Context, slot *parallel.Slot) (Environment, error) {
	p.mu.Lock()
	if last := len(p.idle) - 1; last >= 0 {
		defer p.mu.Unlock()
		environment := p.idle[last]
		p.idle = p.idle[:last]
		return environment, nil
	}
	p.mu.Unlock()
	if err := slot.StaggerStart(ctx, serverStartCores, serverStartTime, 0); err != nil {
		return nil, err
	}
	return p.addExtra()
}

func (p *environmentPool) addExtra() (Environment, error) {
	environment, err := p.openExtra()
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.extras = append(p.extras, environment)
	return environment, nil
}

// release makes environment available to the next trial. Do not release one whose trial failed.
func (p *environmentPool) release(environment Environment) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, environment)
}

// closeExtras closes them concurrently, because a signal leaves only a few seconds for it.
func (p *environmentPool) closeExtras() error {
	closeErrors := make([]error, len(p.extras))
	var group sync.WaitGroup
	for i, environment := range p.extras {
		group.Go(func() { closeErrors[i] = environment.Close() })
	}
	group.Wait()
	return errors.Join(closeErrors...)
}

// computeDemand returns the cores to reserve for a trial of scenario.
func (p *environmentPool) computeDemand(scenario *scenarios.Scenario) float64 {
	if p.maxTrials == 1 {
		return parallel.Exclusive
	}
	return p.backoff.scaleDemand(estimateDemand(scenario))
}

// demandBackoff raises the trials' estimated demand after each one that is discarded, so that they overlap less, and
// finally not at all. Each accepted trial lowers it a little, since the cause may have passed. It is safe for concurrent use.
type demandBackoff struct {
	mu sync.Mutex
	// excess is the fraction by which the demand is raised.
	excess float64
}

func (b *demandBackoff) scaleDemand(cores float64) float64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return cores * (1 + b.excess)
}

func (b *demandBackoff) countAttempt(isDiscarded bool) {
	const discardFactor, acceptFactor = 1.15, 0.98
	b.mu.Lock()
	defer b.mu.Unlock()
	factor := acceptFactor
	if isDiscarded {
		factor = discardFactor
	}
	b.excess = max((1+b.excess)*factor-1, 0)
}
