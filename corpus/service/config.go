package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"
)

// config selects the defences and habits. readConfig names the environment variable of each field.
type config struct {
	nullTTL        time.Duration // 0 disables the null cache
	nullReadAsMiss bool          // bug: the null marker is written but never recognised
	bloomBits      int           // 0 disables the Bloom filter
	coalescing     string
	jitter         string
	refresh        string // logical expiry: how stale entries are refreshed
	logicalTTL     time.Duration
	onRedisError   string
	localTTL       time.Duration // 0 disables the local tier
	redisDB        int

	workerCount        int // concurrent requests; 0 is unlimited
	poolSize           int
	queryMode          string
	queriesPerRow      int
	parallelQueries    bool
	prePing            bool
	sessionQuery       bool
	backgroundInterval time.Duration // 0 disables the background query
	otherDatabase      bool
}

func readConfig() (config, error) {
	var errs []error
	readChoice := func(name string, choices ...string) string {
		return readVariable(&errs, name, choices[0], func(value string) (string, error) {
			if !slices.Contains(choices, value) {
				return "", fmt.Errorf("%q is not one of %q", value, choices)
			}
			return value, nil
		})
	}
	readInt := func(name string, fallback int) int { return readVariable(&errs, name, fallback, strconv.Atoi) }
	readBool := func(name string) bool { return readVariable(&errs, name, false, strconv.ParseBool) }
	readDuration := func(name string) time.Duration { return readVariable(&errs, name, 0, time.ParseDuration) }
	c := config{
		nullTTL:        readDuration("NULL_TTL"),
		nullReadAsMiss: readBool("NULL_READ_AS_MISS"),
		bloomBits:      readInt("BLOOM_BITS", 0),
		coalescing: readChoice("COALESCING", "none", "singleflight", "singleflight-per-request",
			"mutex", "mutex-no-second-lookup", "mutex-long-sleep", "mutex-losers-fail"),
		jitter:       readChoice("JITTER", "none", "wide", "narrow", "milliseconds", "per-process"),
		refresh:      readChoice("LOGICAL_REFRESH", "none", "serial", "per-request"),
		logicalTTL:   time.Duration(readInt("CACHE_TTL_MS", 0)) * time.Millisecond,
		onRedisError: readChoice("ON_REDIS_ERROR", "fall-through", "fail-fast", "bulkhead", "bulkhead-200", "stale-copy"),
		localTTL:     readDuration("LOCAL_TTL"),
		redisDB:      readInt("REDIS_DB", 0),

		workerCount:        readInt("WORKER_COUNT", 0),
		poolSize:           readInt("POOL_SIZE", 16),
		queryMode:          readChoice("QUERY_MODE", "text", "prepared", "transaction", "multi-statement"),
		queriesPerRow:      readInt("QUERIES_PER_ROW", 1),
		parallelQueries:    readBool("PARALLEL_QUERIES"),
		prePing:            readBool("PRE_PING"),
		sessionQuery:       readBool("SESSION_QUERY"),
		backgroundInterval: readDuration("BACKGROUND_INTERVAL"),
		otherDatabase:      readBool("OTHER_DATABASE"),
	}
	if limit := len(listDetailQueries()) + 1; c.queriesPerRow < 1 || c.queriesPerRow > limit {
		errs = append(errs, fmt.Errorf("QUERIES_PER_ROW: %d is not from 1 to %d", c.queriesPerRow, limit))
	}
	return c, errors.Join(errs...)
}

// readVariable parses an environment variable, and appends any failure to errs.
func readVariable[T any](errs *[]error, name string, fallback T, parse func(string) (T, error)) T {
	text, isSet := os.LookupEnv(name)
	if !isSet {
		return fallback
	}
	value, err := parse(text)
	if err != nil {
		*errs = append(*errs, fmt.Errorf("%s: %w", name, err))
	}
	return value
}
