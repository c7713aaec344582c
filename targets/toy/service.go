// Package toy is the service under test in the built-in scenarios: items by id
// over HTTP, cache-aside on Redis and a database, with any strategy on its read path.
// It also holds the client side of its protocol and of its admin calls.
package toy

import (
	"context"
	"fmt"
	"time"

	"github.com/cachequake/cachequake/internal/backend"
	"github.com/cachequake/cachequake/internal/dataset"
	"github.com/cachequake/cachequake/internal/redisconn"
	"github.com/cachequake/cachequake/scenarios"
	"github.com/cachequake/cachequake/strategies"
)

// SettingsVariable is the environment variable that holds an instance's Settings, as JSON.
const SettingsVariable = "CACHEQUAKE_SETTINGS"

// Settings are an instance's whole configuration. They exclude the scenario's faults.
type Settings struct {
	Strategy string
	Data     scenarios.Data
	DB       scenarios.DB
	Service  scenarios.Service
	TTL      time.Duration
	// Instance counts from 0. The one after the last is the updater of queue-refresh.
	Instance int
	Prefix   string
	Seed     int64
	// Streams is the number of streams, whose loads are counted separately.
	Streams int
	// HotStartRank and HotEndRank bound the half-open range of ranks whose load bursts are recorded.
	HotStartRank, HotEndRank int64

	Redis    backend.CacheEndpoint
	Database backend.Login
	// Secret authenticates the admin calls.
	Secret string
}

type service struct {
	settings Settings
	cache    *strategies.Cache
	store    *store
	metrics  *metrics
}

// Serve runs an instance on a loopback port until ctx ends. onListening, if not nil, is called once the port
// is open, so that a caller other than the runner can start the strategy's background work.
func Serve(ctx context.Context, port int, settings Settings, catalogue strategies.Catalogue, onListening func(*strategies.Cache) error) error {
	strategy, err := catalogue.Parse(settings.Strategy)
	if err != nil {
		return err
	}
	s := &service{settings: settings, metrics: newMetrics(settings)}
	if s.store, err = openStore(ctx, settings, s.metrics); err != nil {
		return err
	}
	defer s.store.db.Close()

	clientKind, timeout := settings.Service.RedisClient, settings.Service.RedisTimeout.Std()
	if strategyTimeout, isSet := strategy.RedisTimeout(); isSet {
		timeout = strategyTimeout
		if clientKind == scenarios.Stock {
			clientKind = scenarios.Pooled
		}
	}
	client := redisconn.New(redisconn.Endpoint(settings.Redis), clientKind, timeout)
	defer client.Close()

	s.cache, err = strategies.Open(ctx, strategy, strategies.Config{
		Redis:         client,
		Source:        s.store,
		Observer:      s.metrics,
		TTL:           settings.TTL,
		OnTimeout:     strategies.OnTimeout(settings.Service.OnTimeout),
		DeleteOnError: settings.Service.DeleteOnError,
		Rows:          settings.Data.Rows,
		MaxID:         dataset.MaxID,
		Capacity:      settings.DB.Capacity(),
		Workers:       settings.DB.Workers,
		LoadTime:      (settings.DB.QueryCost + settings.Service.BuildTime).Std(),
		Instance:      settings.Instance,
		Instances:     settings.Service.Instances,
		Updater:       settings.Instance == settings.Service.Instances,
		Prefix:        settings.Prefix,
		Seed:          settings.Seed,
	})
	if err != nil {
		return fmt.Errorf("starting %s: %w", settings.Strategy, err)
	}
	defer s.cache.Close()

	return serveHTTP(ctx, port, s.newHandler(), func() error {
		if onListening == nil {
			return nil
		}
		return onListening(s.cache)
	})
}
