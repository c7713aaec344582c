package strategies

import (
	"context"
	"testing"
	"time"

	"github.com/cachequake/cachequake/internal/redisconn"
	"github.com/cachequake/cachequake/scenarios"
)

// BenchmarkHit reads cached rows from a real Redis, with many callers on the toy service's client.
func BenchmarkHit(b *testing.B) {
	for _, strategy := range listEveryMitigation() {
		b.Run(strategy, func(b *testing.B) {
			client := redisconn.New(redisconn.Endpoint{Addrs: sharedRedis.Addrs, Password: sharedRedis.Password}, scenarios.Batched, time.Second)
			b.Cleanup(func() { _ = client.Close() })
			h := startHarness(b, strategy, func(c *Config) { c.Redis = client })
			keys := makeKeys(1, 100)
			h.requireNoError(h.Prime(b.Context(), time.Now(), makePrimedRows(keys)))
			// Fill any local cache first. Callers that never block would starve its first lookups until they timed out.
			for _, key := range keys {
				must(h.Get(b.Context(), key))
			}
			b.ReportAllocs()
			b.SetParallelism(64)
			b.ResetTimer()
			b.RunParallel(func(pb *testing.PB) {
				for i := 0; pb.Next(); i++ {
					if response, err := h.Get(context.Background(), keys[i%len(keys)]); !response.Hit {
						b.Errorf("a miss: %v", err)
						return
					}
				}
			})
		})
	}
}

// BenchmarkPrime's operation is one row.
func BenchmarkPrime(b *testing.B) {
	h := startHarness(b, "jitter")
	rows := makePrimedRows(makeKeys(1, b.N))
	b.ResetTimer()
	h.requireNoError(h.Prime(b.Context(), time.Now(), rows))
	b.StopTimer()
	h.requireNoError(h.config.Redis.FlushAll(b.Context()).Err())
}

func makePrimedRows(keys []string) []Primed {
	rows, value := make([]Primed, len(keys)), make([]byte, 256)
	for i, key := range keys {
		rows[i] = Primed{Key: key, Row: Row{Version: 1, Value: value}}
	}
	return rows
}
