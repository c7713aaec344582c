package strategies

import (
	"context"
	"errors"
	"flag"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
	"pgregory.net/rapid"
)

// rapidTB is a testing.TB that sends failures and clean-ups to one generated case, so that rapid can shrink it.
type rapidTB struct {
	testing.TB
	testCase *rapid.T
}

func (t rapidTB) Cleanup(cleanup func())            { t.testCase.Cleanup(cleanup) }
func (t rapidTB) Errorf(format string, args ...any) { t.testCase.Errorf(format, args...) }
func (t rapidTB) Fatalf(format string, args ...any) { t.testCase.Fatalf(format, args...) }

func drawStrategy(t *rapid.T) string {
	var chosen []string
	for _, text := range rapid.Permutation(listEveryMitigation()[1:]).Draw(t, "order")[:rapid.IntRange(1, 12).Draw(t, "size")] {
		if _, err := Builtin().Parse(strings.Join(append(chosen, text), "+")); err == nil {
			chosen = append(chosen, text)
		}
	}
	return strings.Join(chosen, "+")
}

// Rows 1 to 5 always exist. Rows 6 to 12 are inserted and deleted through the service.
func TestAnyValidStrategyPreservesInvariants(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	client := connectRedis(t, sharedRedis)
	before := goleak.IgnoreCurrent()
	parent := t
	rapid.Check(t, func(t *rapid.T) {
		t.Cleanup(func() { goleak.VerifyNone(t, before) }) // runs after every Close
		h := startHarness(rapidTB{parent, t}, drawStrategy(t), func(c *Config) {
			c.Redis, c.Rows, c.Instances, c.Workers = client, 8, 2, 4
			c.TTL = rapid.SampledFrom([]time.Duration{5 * time.Millisecond, time.Hour}).Draw(t, "ttl")
			c.OnTimeout = rapid.SampledFrom([]OnTimeout{OnTimeoutCancel, OnTimeoutDiscard, OnTimeoutFill}).Draw(t, "on_timeout")
		})
		var actors sync.WaitGroup
		for i := range 4 {
			steps := rapid.SliceOfN(rapid.IntRange(0, 12*len(actions)-1), 10, 30).Draw(t, "steps")
			actors.Go(func() {
				for _, step := range steps {
					actions[step/12](h, h.instances[i%2], 1+step%12)
				}
			})
		}
		actors.Wait()

		// A cached error would persist: a TTL of an hour is longer than this wait's timeout.
		h.db.setError(nil)
		for _, key := range makeKeys(1, 5) {
			h.waitUntil("row "+key+" is served", func() bool {
				response, err := h.readKey(key)
				h.checkResponse(key, response, err)
				return err == nil && !response.Degraded
			})
		}
		h.db.blockLoads() // Close must end a load that is in progress, too
		_, _ = h.readWithTimeout(time.Millisecond, "1000")
	})
}

func (h *harness) checkResponse(key string, response Answer, err error) {
	if errors.Is(err, ErrAbsent) && must(strconv.Atoi(key)) <= 5 {
		h.Errorf("%s: row %s, which always existed, was reported absent", h.strategy, key)
	}
	if err == nil && !response.Degraded && (string(response.Value) != "row "+key || response.Version < 1) {
		h.Errorf("%s: read of row %s returned %+v", h.strategy, key, response)
	}
}

func newReadAction(timeout time.Duration) func(*harness, *Cache, int) {
	return func(h *harness, c *Cache, id int) {
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		response, err := c.Get(ctx, strconv.Itoa(id))
		h.checkResponse(strconv.Itoa(id), response, err)
	}
}

func newWriteAction(op Op) func(*harness, *Cache, int) {
	return func(h *harness, c *Cache, id int) {
		if key := strconv.Itoa(id); id > 5 || op != Delete {
			if err := c.Write(context.Background(), key, op, h.db.newCommit(key, op)); isFailure(err) && !errors.Is(err, ErrExists) {
				h.Errorf("%s: write: %v", h.strategy, err)
			}
		}
	}
}

var actions = []func(h *harness, c *Cache, id int){
	newReadAction(time.Second), newReadAction(time.Second), newReadAction(time.Second), newReadAction(200 * time.Microsecond),
	newWriteAction(Update), newWriteAction(Insert), newWriteAction(Delete),
	func(h *harness, _ *Cache, id int) { _ = h.db.newCommit(strconv.Itoa(id), Update)(context.Background()) },
	func(h *harness, _ *Cache, id int) { h.db.setError([]error{errDatabaseDown, nil}[id%2]) },
	func(_ *harness, c *Cache, id int) { must(c.Expire(context.Background(), makeKeys(id, id))) },
	func(_ *harness, c *Cache, id int) { must(c.Evict(context.Background(), makeKeys(id, id))) },
	func(h *harness, _ *Cache, _ int) { h.config.Redis.FlushAll(context.Background()) }, // the parallel tests have yet to start
}
