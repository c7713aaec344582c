package strategies

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"os"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/cachequake/cachequake/internal/proc"
	"github.com/cachequake/cachequake/internal/provision"
	"github.com/cachequake/cachequake/internal/wait/waittest"
)

// sharedRedis is a real server for the tests that inject no fault into it. Each has its own prefix and namespace.
var sharedRedis *redis.UniversalOptions

func TestMain(m *testing.M) {
	logging.Disable()
	supervisor, err := proc.NewSupervisor()
	if err != nil {
		log.Fatal(err)
	}
	servers, err := provision.Start(context.Background(), supervisor, provision.Options{Kind: provision.Local, Only: provision.RedisComponent})
	if err != nil {
		log.Fatal(errors.Join(err, supervisor.Close()))
	}
	sharedRedis = servers.RedisOptions()
	code := m.Run()
	if err := errors.Join(servers.Close(), supervisor.Close()); err != nil {
		log.Fatal(err)
	}
	os.Exit(code)
}

// harness runs instances of one strategy over one database, whose rows are 1 to Config.Rows.
// The TTL is an hour: tests expire rows explicitly, and so do not depend on timing.
type harness struct {
	testing.TB
	config    Config
	strategy  Strategy
	db        *fakeDatabase
	observer  *countingObserver
	instances []*Cache
	updater   *Cache
	misses    missRecorder
	*Cache    // the first instance
}

func connectRedis(t testing.TB, options *redis.UniversalOptions) redis.UniversalClient {
	client := redis.NewUniversalClient(options)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func withInstances(n int) func(*Config) { return func(c *Config) { c.Instances = n } }

// newHarness returns a harness with no instances yet.
func newHarness(t testing.TB, strategy string, options ...func(*Config)) *harness {
	t.Helper()
	h := &harness{TB: t, db: &fakeDatabase{versions: map[string]int64{}}, observer: &countingObserver{events: map[Event]int{}}}
	name := rand.Text()[:8] + ":"
	h.config = Config{Source: h.db, TTL: time.Hour, Rows: 100, Instances: 1, Prefix: name, Namespace: name, Observer: h.observer}
	for _, option := range options {
		option(&h.config)
	}
	if h.config.Redis == nil {
		h.config.Redis = connectRedis(t, sharedRedis)
	}
	for id := 1; id <= h.config.Rows; id++ {
		h.db.versions[strconv.Itoa(id)] = 1
	}
	var err error
	h.strategy, err = Builtin().Parse(strategy)
	h.requireNoError(err)
	return h
}

func startHarness(t testing.TB, strategy string, options ...func(*Config)) *harness {
	t.Helper()
	h := newHarness(t, strategy, options...)
	h.openInstances(time.Now())
	if h.strategy.NeedsUpdater() {
		h.startUpdater()
	}
	return h
}

func (h *harness) openInstance(config Config) *Cache {
	h.Helper()
	c, err := Open(context.Background(), h.strategy, config)
	h.requireNoError(err)
	h.Cleanup(func() { _ = c.Close() })
	c.fallback = h.misses.wrapResolver(c.fallback)
	return c
}

func (h *harness) openInstances(origin time.Time) {
	h.Helper()
	for i := range h.config.Instances {
		config := h.config
		config.Instance = i
		h.instances = append(h.instances, h.openInstance(config))
		h.requireNoError(h.instances[i].Begin(context.Background(), origin))
	}
	h.Cache = h.instances[0]
}

func (h *harness) startUpdater() {
	config := h.config
	config.Updater = true
	h.updater = h.openInstance(config)
	h.requireNoError(h.updater.Begin(context.Background(), time.Now()))
}

func (h *harness) requireNoError(err error) {
	h.Helper()
	if err != nil {
		h.Fatalf("%s: %v", h.strategy, err)
	}
}

func (h *harness) readKey(key string) (Answer, error) { return h.Get(context.Background(), key) }

// readWithTimeout reads a key from the first instance.
func (h *harness) readWithTimeout(timeout time.Duration, key string) (Answer, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return h.Get(ctx, key)
}

func (h *harness) expectVersion(key string, version int64) Answer {
	h.Helper()
	response, err := h.readKey(key)
	if err != nil || response.Version != version || string(response.Value) != "row "+key {
		h.Fatalf("%s: read of %s = %+v, %v; want version %d", h.strategy, key, response, err, version)
	}
	return response
}

func (h *harness) expectError(key string, want error) Answer {
	h.Helper()
	response, err := h.readKey(key)
	if !errors.Is(err, want) {
		h.Fatalf("%s: read of %s = %+v, %v; want %v", h.strategy, key, response, err, want)
	}
	return response
}

func (h *harness) expectLoadCount(want int) {
	h.Helper()
	if got := h.db.countLoads(); got != want {
		h.Fatalf("%s: %d loads, want %d", h.strategy, got, want)
	}
}

func (h *harness) writeRow(key string, op Op) {
	h.Helper()
	h.requireNoError(h.Write(context.Background(), key, op, h.db.newCommit(key, op)))
}

func (h *harness) expireRows(keys ...string) {
	h.Helper()
	if n, err := h.Expire(context.Background(), keys); err != nil || n != len(keys) {
		h.Fatalf("%s: expired %d of %d rows: %v", h.strategy, n, len(keys), err)
	}
	for _, key := range keys {
		// An entry with no grace period is left with Redis's minimum TTL of 1ms.
		h.waitUntil("the expired entry is deleted", func() bool {
			ttl := h.getTTL(h.RedisKey(key))
			return ttl < 0 || ttl > time.Millisecond
		})
	}
}

func (h *harness) keyExists(redisKey string) bool {
	return h.config.Redis.Exists(context.Background(), redisKey).Val() > 0
}

func (h *harness) getTTL(redisKey string) time.Duration {
	return h.config.Redis.PTTL(context.Background(), redisKey).Val()
}

func (h *harness) waitUntil(description string, condition func() bool) {
	h.Helper()
	waittest.Until(h.TB, fmt.Sprintf("%q under %s", description, h.strategy), condition)
}

func (h *harness) waitForLoads(n int) {
	h.Helper()
	h.waitUntil(fmt.Sprintf("there are %d loads", n), func() bool { return h.db.countLoads() >= n })
}

// waitForVersion reads until every instance returns this version.
func (h *harness) waitForVersion(key string, version int64) {
	h.Helper()
	for _, c := range h.instances {
		h.waitUntil(fmt.Sprintf("%s is at version %d", key, version), func() bool {
			response, _ := c.Get(context.Background(), key)
			return response.Version == version
		})
	}
}

type readResult struct {
	Answer
	err error
}

// startReads starts n concurrent reads of a key, spread over the instances. wait returns their results.
func (h *harness) startReads(ctx context.Context, n int, key string) (wait func() []readResult) {
	results := make([]readResult, n)
	var readers sync.WaitGroup
	for i := range results {
		readers.Go(func() { results[i].Answer, results[i].err = h.instances[i%len(h.instances)].Get(ctx, key) })
	}
	return func() []readResult {
		readers.Wait()
		return results
	}
}

// startBlockedRead starts the harness's first load, and blocks it between reading its row and storing it.
func (h *harness) startBlockedRead(key string) (release func(), wait func() []readResult) {
	h.Helper()
	release = h.db.blockLoads()
	wait = h.startReads(context.Background(), 1, key)
	h.waitForLoads(1)
	return release, wait
}

func (h *harness) expectAllVersions(results []readResult, version int64) {
	h.Helper()
	for _, got := range results {
		if got.err != nil || got.Version != version {
			h.Fatalf("%s: a reader got %+v, want version %d", h.strategy, got, version)
		}
	}
}

func makeKeys(from, to int) []string {
	var keys []string
	for id := from; id <= to; id++ {
		keys = append(keys, strconv.Itoa(id))
	}
	return keys
}
