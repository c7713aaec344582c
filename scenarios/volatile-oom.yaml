name: volatile-oom
about: A volatile eviction policy can only evict keys that have a TTL. When no key has one, a full Redis rejects every write.
duration: 5s
trigger: 2s
data: {rows: 8000, value_bytes: 6000}
cache: {ttl: 1m, start: cold, maxmemory: 8MB, policy: volatile-lru}
traffic:
  # The crawler reads 1.5 times as much as maxmemory holds, and none of the rows that go on sale.
  - {name: crawler, until: 2s, rate: 1200, keys: {dist: uniform, skip: 100}}
  - {name: sale, from: 2s, rate: 3000, keys: {dist: hot, count: 100}}
strategies: [none, never-expire, logical-expiry, logical-expiry(grace=1m)]
expect:
  - {strategy: none, metric: redis_evictions, min: 300}
  - {strategy: none, metric: goodput, min: 0.99}
  - {strategy: never-expire, metric: redis_rejected_writes, min: 1000}
  - {strategy: never-expire, metric: goodput, from: 3s, max: 0.8}
  - {strategy: logical-expiry, metric: redis_rejected_writes, min: 1000}
  - {strategy: logical-expiry(grace=1m), metric: redis_rejected_writes, max: 0}
  - {strategy: logical-expiry(grace=1m), metric: goodput, min: 0.99}
