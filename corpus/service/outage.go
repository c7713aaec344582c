package main

import "errors"

// bulkheadSize is per instance: two instances match the 4 workers of the audit's database.
const bulkheadSize = 2

var errShed = errors.New("request shed: Redis is unavailable")

func (s *service) handleRedisError(id int64) (item, error) {
	switch s.onRedisError {
	case "fail-fast":
		return item{}, errShed
	case "bulkhead", "bulkhead-200":
		select {
		case s.bulkhead <- struct{}{}:
			defer func() { <-s.bulkhead }()
		default:
			return item{}, errShed
		}
	case "stale-copy":
		if row, isCached := s.staleCopies.GetIfPresent(id); isCached {
			return row, nil
		}
	}
	return s.database.loadItem(id)
}
