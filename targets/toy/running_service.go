package toy

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/scenarios"
	"github.com/cachequake/cachequake/strategies"
	"github.com/cachequake/cachequake/targets"
)

// runningService is the toy service with one strategy, as child processes.
type runningService struct {
	*adminClient
	instances *targets.InstanceGroup
	scenario  *scenarios.Scenario
	strategy  strategies.Strategy
	origin    time.Time
	// rekeyCount determines the key prefix, with which a restarted instance must start.
	rekeyCount atomic.Int64
}

// The fault injector finds these by type assertion, so only this check keeps the method sets in step.
var _ interface {
	targets.InstanceController
	targets.LoadWaiter
	targets.Preheater
	targets.Rekeyer
	targets.Tuner
	targets.UpdaterHost
} = (*runningService)(nil)

func formatKeyPrefix(rekeyCount int64) string { return "v" + strconv.FormatInt(rekeyCount+1, 10) + ":" }

func (s *runningService) Protocol() targets.Protocol { return Protocol{} }
func (s *runningService) Exited() <-chan error       { return s.instances.Exited() }

// Endpoints omits the updater, which serves no requests.
func (s *runningService) Endpoints() targets.Endpoints {
	return targets.Endpoints{Addrs: s.instances.Addrs()[:s.scenario.Service.Instances], HasUnixSockets: hasUnixSocket, HeaderBytes: HeaderBytes}
}

func (s *runningService) Close() {
	s.adminClient.Close()
	s.instances.Close()
}

func (s *runningService) Warm(ctx context.Context, origin time.Time) error {
	s.origin = origin
	if start := s.scenario.Cache.Start; start != scenarios.Cold {
		if err := s.primeCache(ctx, origin, start == scenarios.Steady); err != nil {
			return err
		}
	}
	return s.sendOrigin(ctx, origin)
}

func formatDemandSignal(stream int) record.Signal {
	return record.Signal(fmt.Sprint("stream ", stream))
}

func (s *runningService) ReadCounters(ctx context.Context) (map[record.Signal]int64, error) {
	counters, err := s.sumCounters(ctx)
	for stream, loads := range counters.demand {
		counters.signals[formatDemandSignal(stream)] = loads
	}
	return counters.signals, err
}

func (s *runningService) Annotate(ctx context.Context, trial *record.Trial, baseline map[record.Signal]int64) error {
	trial.Mitigations = s.strategy.Names()
	trial.Visibility = record.Visibility{Versions: true, Hits: true}
	trial.WarmupQueries = new(baseline[record.DBDemand])
	for stream := range trial.Streams {
		trial.Streams[stream].Demand = trial.Series[formatDemandSignal(stream)]
		delete(trial.Series, formatDemandSignal(stream))
	}
	if err := s.collectStats(ctx, trial, s.origin); err != nil {
		return err
	}
	if trial.FilterFormula == nil {
		delete(trial.Series, record.FilterRejections)
		delete(trial.Series, record.FilterFalsePositives)
	}
	return nil
}

// Kill implements targets.InstanceController.
func (s *runningService) Kill(ctx context.Context, instance int) error {
	err := s.detachInstance(ctx, instance)
	s.instances.Kill(instance)
	return err
}

// Restart implements targets.InstanceController.
func (s *runningService) Restart(ctx context.Context, instance int) error {
	if err := s.instances.Restart(ctx, instance); err != nil {
		return err
	}
	return s.attachInstance(ctx, instance, s.origin)
}

// Rekey implements targets.Rekeyer.
func (s *runningService) Rekey(ctx context.Context) (string, error) {
	prefix := formatKeyPrefix(s.rekeyCount.Add(1))
	return prefix, s.adminClient.Rekey(ctx, prefix)
}

// UsesMitigation implements targets.Tuner.
func (s *runningService) UsesMitigation(mitigation string) bool { return s.strategy.Has(mitigation) }

// FindUpdater implements targets.UpdaterHost.
func (s *runningService) FindUpdater() (instance int, isFound bool) {
	return s.scenario.Service.Instances, s.strategy.NeedsUpdater()
}
