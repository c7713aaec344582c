package toy

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"time"

	"github.com/cachequake/cachequake/internal/dataset"
	"github.com/cachequake/cachequake/scenarios"
	"github.com/cachequake/cachequake/strategies"
	"github.com/cachequake/cachequake/targets"
)

// Target is the toy service as a targets.Target. It runs as child processes of this executable.
type Target struct {
	catalogue  strategies.Catalogue
	resources  targets.Resources
	executable string
	// seededRows is the data set with which the items table was last filled.
	seededRows dataset.Set
}

var _ targets.ForegroundServer = (*Target)(nil)

// NewTarget returns a Target that can run the catalogue's strategies.
func NewTarget(catalogue strategies.Catalogue) *Target { return &Target{catalogue: catalogue} }

// Check implements targets.Target. The scenario's validation covers the toy service.
func (*Target) Check(*scenarios.Scenario, targets.Traces) error { return nil }

// Traits implements targets.Target.
func (*Target) Traits(*scenarios.Scenario) targets.Traits {
	return targets.Traits{OrdersWrites: true, IsDescendant: true, ReportsDemand: true}
}

// SetUp implements targets.Target.
func (t *Target) SetUp(_ context.Context, _ *scenarios.Scenario, resources targets.Resources) (err error) {
	t.resources = resources
	if t.executable, err = os.Executable(); err != nil {
		return fmt.Errorf("finding this executable, to run it as the toy service: %w", err)
	}
	return nil
}

// Reset implements targets.Target.
func (t *Target) Reset(ctx context.Context, scenario *scenarios.Scenario, writtenKeys []dataset.Key) error {
	rows := dataset.New(scenario.Data)
	if rows == t.seededRows {
		return t.resources.Database.RestoreItems(ctx, rows, writtenKeys)
	}
	t.seededRows = rows
	return t.resources.Database.SeedItems(ctx, rows)
}

// KeyFormatter implements targets.Target.
func (*Target) KeyFormatter(scenario *scenarios.Scenario) dataset.KeyFormatter {
	return dataset.New(scenario.Data).AppendKey
}

// Start implements targets.Target.
func (t *Target) Start(ctx context.Context, trial targets.Trial) (targets.Service, error) {
	strategy, err := t.catalogue.Parse(trial.Strategy)
	if err != nil {
		return nil, err
	}
	s := &runningService{scenario: trial.Scenario, strategy: strategy}
	settings := t.newSettings(trial)
	processCount := trial.Scenario.Service.Instances
	if strategy.NeedsUpdater() {
		processCount++
	}
	s.instances, err = targets.Start(ctx, t.resources.Supervisor, targets.Launch{
		Instances:    processCount,
		Ready:        targets.PathProbe(readyPath),
		ReadyTimeout: 2 * time.Minute,
		Program: func(instance, _ int) (command, env []string) {
			instanceSettings := settings
			instanceSettings.Instance, instanceSettings.Prefix = instance, formatKeyPrefix(s.rekeyCount.Load())
			encoded, _ := json.Marshal(instanceSettings) // Settings has no type that can fail to encode
			// Threads beyond an instance's share of the cores only waste CPU on spinning.
			threadCount := max(1, runtime.GOMAXPROCS(0)/(processCount+1))
			return []string{t.executable, "serve"}, []string{SettingsVariable + "=" + string(encoded), "GOMAXPROCS=" + strconv.Itoa(threadCount)}
		},
	})
	if err != nil {
		return nil, err
	}
	s.adminClient = newAdminClient(s.instances.Addrs(), settings.Secret)
	return s, nil
}

// Serve implements targets.ForegroundServer.
func (t *Target) Serve(ctx context.Context, trial targets.Trial, port int, onReady func()) error {
	settings := t.newSettings(trial)
	settings.Service.Instances = 1
	return Serve(ctx, port, settings, t.catalogue, func(cache *strategies.Cache) error {
		trial.DBProxy.Enforce(trial.Scenario.DB, trial.Seed)
		defer onReady()
		return cache.Begin(ctx, time.Now())
	})
}

// newSettings returns the settings of the first instance.
func (t *Target) newSettings(trial targets.Trial) Settings {
	scenario := trial.Scenario
	settings := Settings{
		Strategy: trial.Strategy,
		Data:     scenario.Data,
		DB:       scenario.DB,
		Service:  scenario.Service,
		TTL:      scenario.Cache.TTL.Std(),
		Prefix:   formatKeyPrefix(0),
		Seed:     trial.Seed,
		Streams:  len(scenario.Traffic),
		Redis:    trial.CacheEndpoint,
		Database: t.resources.Database.Login().WithAddr(trial.DBProxy.Addr()),
		Secret:   trial.CacheEndpoint.Password,
	}
	for _, stream := range scenario.Traffic {
		if keys := stream.Keys; keys != nil && keys.Dist == scenarios.Hot && stream.Op == scenarios.Read {
			settings.HotStartRank, settings.HotEndRank = int64(keys.Skip), int64(keys.Skip+keys.Count)
			break
		}
	}
	return settings
}
