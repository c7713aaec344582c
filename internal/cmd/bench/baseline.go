package main

import (
	"bytes"
	"fmt"
	"net/http"
	"os"

	"github.com/redis/go-redis/v9"
	vegeta "github.com/tsenart/vegeta/v12/lib"
)

// serveBaseline runs a typical service: net/http and a pooled go-redis client, configured as in their documentation.
func serveBaseline(addr, redisAddr string) error {
	client := redis.NewClient(&redis.Options{Addr: redisAddr, Password: os.Getenv("REDIS_PASSWORD"), PoolSize: connectionCount})
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	routes.HandleFunc("GET /items/{key}", func(w http.ResponseWriter, r *http.Request) {
		value, err := client.Get(r.Context(), r.PathValue("key")).Bytes()
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		_, _ = w.Write(value) // the generator detects a truncated response
	})
	return http.ListenAndServe(addr, routes)
}

// runBaselineGenerator runs the vegeta library with no rate limit, and returns its requests per second.
func runBaselineGenerator(nextURL func() string) (float64, error) {
	attacker := vegeta.NewAttacker(vegeta.Workers(connectionCount), vegeta.MaxWorkers(connectionCount))
	targeter := func(target *vegeta.Target) error {
		target.Method, target.URL = http.MethodGet, nextURL()
		return nil
	}
	var metrics vegeta.Metrics
	for result := range attacker.Attack(targeter, vegeta.Rate{}, measurementDuration, "") {
		if len(result.Body) != valueBytes {
			attacker.Stop()
			return 0, fmt.Errorf("status %d, %q: %s", result.Code, bytes.TrimSpace(result.Body), result.Error)
		}
		metrics.Add(result)
	}
	metrics.Close()
	return metrics.Throughput, nil
}
