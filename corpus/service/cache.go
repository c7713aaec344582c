package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	baseTTL    = time.Hour
	wideJitter = 20 * time.Minute
	nullMarker = "null"
)

var (
	errMiss  = errors.New("cache miss")
	errRedis = errors.New("redis command failed")
)

// entry is a row as it is stored in Redis.
type entry struct {
	Item     item      `json:"item"`
	LoadedAt time.Time `json:"loaded_at"`
}

func formatKey(id int64) string { return fmt.Sprint("item:", id) }

// readItem is the cache-aside read path. It returns sql.ErrNoRows for an absent id.
func (s *service) readItem(ctx context.Context, id int64) (item, error) {
	row, err := s.lookUpItem(id)
	if errors.Is(err, errMiss) {
		row, err = s.handleMiss(ctx, id)
	}
	if errors.Is(err, errRedis) {
		row, err = s.handleRedisError(id)
	}
	if err == nil && s.onRedisError == "stale-copy" {
		s.staleCopies.Set(id, row)
	}
	return row, err
}

// lookUpItem reads Redis, and starts a refresh if the entry is logically expired.
func (s *service) lookUpItem(id int64) (item, error) {
	stored, err := s.redis.Get(context.Background(), formatKey(id)).Result()
	switch {
	case errors.Is(err, redis.Nil), stored == nullMarker && s.nullReadAsMiss:
		return item{}, errMiss
	case err != nil:
		return item{}, errors.Join(errRedis, err)
	case stored == nullMarker:
		return item{}, sql.ErrNoRows
	}
	var cached entry
	if err := json.Unmarshal([]byte(stored), &cached); err != nil {
		return item{}, err
	}
	if s.refresh != "none" && time.Since(cached.LoadedAt) > s.logicalTTL {
		go s.refreshItem(id)
	}
	return cached.Item, nil
}

func (s *service) refreshItem(id int64) {
	if s.refresh == "serial" {
		if !s.refreshMutex.TryLock() {
			return
		}
		defer s.refreshMutex.Unlock()
	}
	_, _ = s.fillCache(id) // after a failure, the next read of the stale entry retries
}

// fillCache loads a row and stores it. A failed SET only causes another miss, so it is ignored.
func (s *service) fillCache(id int64) (item, error) {
	row, err := s.database.loadItem(id)
	if errors.Is(err, sql.ErrNoRows) && s.nullTTL > 0 {
		s.redis.Set(context.Background(), formatKey(id), nullMarker, s.nullTTL)
	}
	if err != nil {
		return item{}, err
	}
	encoded, err := json.Marshal(entry{Item: row, LoadedAt: time.Now()})
	if err != nil {
		return item{}, err
	}
	s.redis.Set(context.Background(), formatKey(id), encoded, s.chooseTTL())
	return row, nil
}

func (s *service) chooseTTL() time.Duration {
	switch s.jitter {
	case "wide":
		return baseTTL + rand.N(wideJitter)
	case "narrow": // ±2%
		return baseTTL*98/100 + rand.N(baseTTL*4/100)
	case "milliseconds": // bug: 300 seconds were intended
		return baseTTL + rand.N(300*time.Millisecond)
	case "per-process": // bug: drawn once, at start-up
		return baseTTL + s.processJitter
	default:
		return baseTTL
	}
}
