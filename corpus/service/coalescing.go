package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

const (
	lockTTL          = 10 * time.Second
	lockPollInterval = 20 * time.Millisecond
)

var errLocked = errors.New("another request holds the lock")

func (s *service) handleMiss(ctx context.Context, id int64) (item, error) {
	switch s.coalescing {
	case "none":
		return s.fillCache(id)
	case "singleflight":
		return s.fillOnce(formatKey(id), id)
	case "singleflight-per-request": // bug: the key contains a request id
		return s.fillOnce(fmt.Sprint(formatKey(id), ":", rand.Uint64()), id)
	default:
		return s.fillWithMutex(ctx, id)
	}
}

func (s *service) fillOnce(flightKey string, id int64) (item, error) {
	row, err, _ := s.flights.Do(flightKey, func() (any, error) { return s.fillCache(id) })
	return row.(item), err
}

// fillWithMutex polls until it acquires the row's Redis lock, finds the row cached, or ctx is cancelled.
func (s *service) fillWithMutex(ctx context.Context, id int64) (item, error) {
	lockKey := "lock:" + formatKey(id)
	for ctx.Err() == nil {
		isAcquired, err := s.redis.SetNX(context.Background(), lockKey, 1, lockTTL).Result()
		if err != nil {
			return item{}, errors.Join(errRedis, err)
		}
		if isAcquired {
			return s.fillAndUnlock(lockKey, id)
		}
		switch s.coalescing {
		case "mutex-losers-fail":
			return item{}, errLocked
		case "mutex-long-sleep":
			time.Sleep(time.Second)
		default:
			time.Sleep(lockPollInterval)
		}
		if row, err := s.repeatLookup(id); !errors.Is(err, errMiss) {
			return row, err
		}
	}
	return item{}, ctx.Err()
}

func (s *service) fillAndUnlock(lockKey string, id int64) (item, error) {
	defer s.redis.Del(context.Background(), lockKey)
	if row, err := s.repeatLookup(id); !errors.Is(err, errMiss) {
		return row, err
	}
	return s.fillCache(id)
}

func (s *service) repeatLookup(id int64) (item, error) {
	if s.coalescing == "mutex-no-second-lookup" { // bug: every waiter loads the row in turn
		return item{}, errMiss
	}
	return s.lookUpItem(id)
}
