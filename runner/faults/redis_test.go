package faults

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachequake/cachequake/internal/provision"
	"github.com/cachequake/cachequake/internal/provision/provisiontest"
	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/internal/redisconn"
	"github.com/cachequake/cachequake/internal/wait"
	"github.com/cachequake/cachequake/scenarios"
)

var roundCount = flag.Int("rounds", 2, "how many times TestNetworkFaultsRevertUnderLoad repeats its faults")

// redisFixture is a real Redis behind a proxy.
type redisFixture struct {
	*testing.T
	servers *provision.Stack
	network *Network
}

func startRedis(t *testing.T) *redisFixture {
	redisconn.DisableLogging()
	f := &redisFixture{T: t, servers: provisiontest.StartRedis(t, scenarios.Single)}
	var err error
	f.network, err = NewNetwork(&scenarios.Scenario{Faults: []scenarios.Fault{{Do: scenarios.RedisSlow}}}, f.servers.RedisNodes(), 0)
	f.requireNoError(err)
	t.Cleanup(f.network.Close)
	return f
}

func (f *redisFixture) requireNoError(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// newClient returns a client that goes through the proxy, with retries disabled.
func (f *redisFixture) newClient(database int) *redis.Client {
	client := redis.NewClient(&redis.Options{
		Addr: f.network.ProxyRoutes()[0].Proxy, Password: f.servers.Password, DB: database,
		MaxRetries: -1, DialerRetries: 1, PoolSize: 64, ContextTimeoutEnabled: true,
	})
	f.Cleanup(func() { client.Close() })
	return client
}

// runFaults fails the test if any fault fails.
func (f *redisFixture) runFaults(faults ...scenarios.Fault) []record.Event {
	f.Helper()
	scenario := &scenarios.Scenario{Duration: scenarios.Duration(time.Hour), Faults: faults}
	events := (&Injector{Scenario: scenario, Origin: time.Now(), Stack: f.servers, Network: f.network}).Run(f.Context())
	for _, event := range events {
		if event.Failed {
			f.Errorf("%+v", event)
		}
	}
	return events
}

func TestFlushCountsEveryDatabaseEvenOverMaxmemory(t *testing.T) {
	f := startRedis(t)
	databases := []int{1, 2, 15}
	for _, database := range databases {
		f.requireNoError(f.newClient(database).MSet(t.Context(), "a", 1, "b", 2).Err())
	}
	f.runFaults(scenarios.Fault{Do: scenarios.RedisConfig, MaxMemory: 1 << 10})
	if event := f.runFaults(scenarios.Fault{Do: scenarios.Flush})[0]; !strings.HasPrefix(event.Detail, "6 ") {
		t.Errorf("got %+v, want 6 keys", event)
	}
	for _, database := range databases {
		if keyCount, err := f.newClient(database).DBSize(t.Context()).Result(); err != nil || keyCount != 0 {
			t.Errorf("database %d has %d keys (%v)", database, keyCount, err)
		}
	}
}

func TestResetClosesExistingConnections(t *testing.T) {
	f := startRedis(t)
	conn, err := net.Dial("tcp", f.network.ProxyRoutes()[0].Proxy)
	f.requireNoError(err)
	defer conn.Close()
	f.requireNoError(conn.SetDeadline(time.Now().Add(30 * time.Second)))
	fmt.Fprint(conn, "PING\r\n")
	reader := bufio.NewReader(conn)
	_, err = reader.ReadString('\n')
	f.requireNoError(err)
	f.runFaults(scenarios.Fault{Do: scenarios.RedisReset, For: 10 * millisecond})
	if _, err := reader.ReadByte(); !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("an idle connection got %v, want ECONNRESET", err)
	}
	f.requireNoError(f.newClient(0).Ping(t.Context()).Err())
}

func TestConfigDuringKillAndFreezeAppliesAfterwards(t *testing.T) {
	f := startRedis(t)
	f.runFaults(
		scenarios.Fault{Do: scenarios.RedisKill, For: 100 * millisecond},
		scenarios.Fault{At: 20 * millisecond, Do: scenarios.RedisConfig, MaxMemory: 5 << 20, For: 250 * millisecond},
		scenarios.Fault{At: 40 * millisecond, Do: scenarios.RedisFreeze, For: 200 * millisecond},
		scenarios.Fault{At: 60 * millisecond, Do: scenarios.RedisConfig, Policy: "allkeys-lru"},
	)
	settings, err := f.newClient(0).ConfigGet(t.Context(), "maxmemory*").Result()
	if settings["maxmemory"] != "0" || settings["maxmemory-policy"] != "allkeys-lru" {
		t.Errorf("got %v (%v), want maxmemory 0 with allkeys-lru", settings, err)
	}
}

// TestNetworkFaultsRevertUnderLoad reverts each network fault while replies are queued behind it.
func TestNetworkFaultsRevertUnderLoad(t *testing.T) {
	const workerCount, requestInterval = 32, 5 * time.Millisecond
	f := startRedis(t)
	client, value := f.newClient(0), strings.Repeat("01234567", 1<<10)
	f.requireNoError(client.Set(t.Context(), "row", value, 0).Err())
	ctx, cancel := context.WithCancel(t.Context())
	var workers sync.WaitGroup
	defer workers.Wait()
	defer cancel()
	var successCount, failureCount atomic.Int64
	for range workerCount {
		workers.Go(func() {
			for wait.Sleep(ctx, requestInterval) == nil {
				ctx, cancel := context.WithTimeout(ctx, 30*time.Millisecond)
				got, err := client.Get(ctx, "row").Result()
				cancel()
				if err != nil {
					failureCount.Add(1)
				} else if successCount.Add(1); got != value {
					t.Error("the proxy corrupted a reply")
				}
			}
		})
	}
	for round := range *roundCount {
		failuresBefore := failureCount.Load()
		f.runFaults(
			scenarios.Fault{At: 20 * millisecond, Do: scenarios.RedisSlow, By: 5000 * millisecond, For: 50 * millisecond},
			scenarios.Fault{At: 100 * millisecond, Do: scenarios.RedisBandwidth, Bandwidth: 1 << 10, For: 70 * millisecond},
			scenarios.Fault{At: 200 * millisecond, Do: scenarios.RedisReset, For: 30 * millisecond},
			scenarios.Fault{At: 250 * millisecond, Do: scenarios.RedisSlow, By: 30 * millisecond, For: 100 * millisecond},
			scenarios.Fault{At: 280 * millisecond, Do: scenarios.RedisBandwidth, Bandwidth: 2 << 10, For: 40 * millisecond},
		)
		if failureCount.Load() == failuresBefore {
			t.Errorf("round %d: no request failed during the faults", round)
		}
		want := successCount.Load() + workerCount
		recoveryCtx, cancelRecovery := context.WithTimeout(ctx, 10*time.Second)
		err := wait.Poll(recoveryCtx, time.Millisecond, func() (bool, error) { return successCount.Load() >= want, nil })
		cancelRecovery()
		if err != nil {
			t.Fatalf("round %d: requests still fail after the last revert", round)
		}
	}
	t.Logf("%d rounds, %d successes, %d failures", *roundCount, successCount.Load(), failureCount.Load())
}
