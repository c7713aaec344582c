// Command service is a cache-aside HTTP service whose defences, bugs and habits are selected by
// environment variables. It shares no code with cachequake's own mitigations.
package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"log"
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"
	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/singleflight"
)

type item struct {
	ID      int64  `json:"id"`
	Version int64  `json:"version"`
	Value   string `json:"value"`
}

type service struct {
	config
	database      *database
	redis         *redis.Client
	bloom         bloomFilter
	localTier     *otter.Cache[int64, item]
	staleCopies   *otter.Cache[int64, item]
	flights       singleflight.Group
	refreshMutex  sync.Mutex
	workers       chan struct{}
	bulkhead      chan struct{}
	processJitter time.Duration
}

func main() {
	s, err := newService()
	if err != nil {
		log.Fatal(err)
	}
	http.HandleFunc("GET /items/{id}", s.handleRead)
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil))
}

func newService() (*service, error) {
	c, err := readConfig()
	if err != nil {
		return nil, err
	}
	s := &service{
		config: c,
		// Without retries, ON_REDIS_ERROR alone decides what an outage does.
		redis: redis.NewClient(&redis.Options{
			Addr: os.Getenv("REDIS_ADDR"), Password: os.Getenv("REDIS_PASSWORD"), DB: c.redisDB,
			MaxRetries: -1, DialerRetries: 1, DialerRetryTimeout: time.Millisecond,
		}),
		staleCopies:   otter.Must(&otter.Options[int64, item]{}),
		workers:       make(chan struct{}, c.workerCount),
		bulkhead:      make(chan struct{}, bulkheadSize),
		processJitter: rand.N(wideJitter),
	}
	if c.localTTL > 0 {
		s.localTier = otter.Must(&otter.Options[int64, item]{ExpiryCalculator: otter.ExpiryWriting[int64, item](c.localTTL)})
	}
	if s.database, err = openDatabase(c); err != nil {
		return nil, err
	}
	if c.bloomBits > 0 {
		s.bloom = make(bloomFilter, c.bloomBits)
		err = s.database.scanIDs(s.bloom.add)
	}
	return s, err
}

func (s *service) handleRead(w http.ResponseWriter, r *http.Request) {
	id, err := strconv.ParseInt(r.PathValue("id"), 10, 64)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	row, err := s.runRequest(r.Context(), id)
	w.Header().Set("Content-Type", "application/json")
	switch {
	case err == nil:
		_ = json.NewEncoder(w).Encode(row) // fails only if the client has disconnected
	case errors.Is(err, sql.ErrNoRows):
		http.NotFound(w, r)
	case errors.Is(err, errShed) && s.onRedisError == "bulkhead-200":
		_, _ = w.Write([]byte(`{"error":"temporarily unavailable"}`))
	case errors.Is(err, errShed):
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	default:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

// runRequest is the part of a request that occupies a worker.
func (s *service) runRequest(ctx context.Context, id int64) (item, error) {
	if s.workerCount > 0 {
		s.workers <- struct{}{}
		defer func() { <-s.workers }()
	}
	if s.sessionQuery {
		if err := s.database.checkSession(); err != nil {
			return item{}, err
		}
	}
	if s.bloom != nil && !s.bloom.mayContain(id) {
		return item{}, sql.ErrNoRows
	}
	if s.localTier == nil {
		return s.readItem(ctx, id)
	}
	// Not otter's loader, which would coalesce misses.
	if row, isCached := s.localTier.GetIfPresent(id); isCached {
		return row, nil
	}
	row, err := s.readItem(ctx, id)
	if err == nil {
		s.localTier.Set(id, row)
	}
	return row, err
}
