package redisconn_test

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachequake/cachequake/internal/provision/provisiontest"
	"github.com/cachequake/cachequake/internal/redisconn"
	"github.com/cachequake/cachequake/internal/wait"
	"github.com/cachequake/cachequake/scenarios"
)

func runConcurrently(callerCount int, call func(int)) {
	var group sync.WaitGroup
	for i := range callerCount {
		group.Go(func() { call(i) })
	}
	group.Wait()
}

func TestBatchedAndPooledClientsAreEquivalent(t *testing.T) {
	redisconn.DisableLogging()
	ctx, servers := t.Context(), provisiontest.StartRedis(t, scenarios.Single)
	node := servers.RedisNodes()[0]
	const timeout = 500 * time.Millisecond
	for _, kind := range []scenarios.RedisClient{scenarios.Batched, scenarios.Pooled} {
		client := redisconn.New(redisconn.Endpoint{Addrs: []string{node.Addr()}, Password: servers.Password}, kind, timeout)
		defer client.Close()

		t.Run(string(kind)+" routes each reply to its caller", func(t *testing.T) {
			runConcurrently(100, func(i int) {
				key := string(kind) + strconv.Itoa(i)
				if err := client.Get(ctx, key).Err(); !errors.Is(err, redis.Nil) {
					t.Errorf("GET of a missing key returned %v", err)
				}
				client.Set(ctx, key, i, 0)
				if got, err := client.Get(ctx, key).Int(); got != i || err != nil {
					t.Errorf("caller %d got %d, %v", i, got, err)
				}
			})
		})

		// Arrivals are staggered, so a command queued behind a blocked batch would take up to two timeouts.
		t.Run(string(kind)+" enforces deadlines on a frozen server", func(t *testing.T) {
			if err := node.Freeze(ctx); err != nil {
				t.Fatal(err)
			}
			runConcurrently(60, func(i int) {
				_ = wait.Sleep(ctx, time.Duration(i)*5*time.Millisecond) // the arrival schedule
				callerTimeout := []time.Duration{time.Minute, timeout / 10}[i%2]
				ctx, cancel := context.WithTimeout(ctx, callerTimeout)
				defer cancel()
				start := time.Now()
				err := client.Get(ctx, "key").Err()
				if overrun := time.Since(start) - min(callerTimeout, timeout); err == nil || errors.Is(err, redis.Nil) || overrun.Abs() > timeout*7/10 {
					t.Errorf("with a timeout of %s, GET returned %s past its deadline with %v", callerTimeout, overrun, err)
				}
			})
			if err := node.Thaw(ctx); err != nil {
				t.Fatal(err)
			}
		})

		t.Run(string(kind)+" reconnects immediately after a restart", func(t *testing.T) {
			if err := node.Kill(ctx); err != nil {
				t.Fatal(err)
			}
			for range 1000 {
				if err := client.Get(ctx, "key").Err(); err == nil || errors.Is(err, redis.Nil) {
					t.Fatalf("GET on a killed server returned %v", err)
				}
			}
			if err := node.Restart(ctx); err != nil {
				t.Fatal(err)
			}
			if err := client.Get(ctx, "key").Err(); !errors.Is(err, redis.Nil) {
				t.Errorf("the first command after the restart returned %v", err)
			}
		})
	}
}
