name: null-flood
about: Absent ids that never repeat fill a memory-limited Redis with null markers, which evict real rows.
duration: 8s
data: {rows: 7000, value_bytes: 900} # more than maxmemory, so Redis starts full regardless of its overhead
db: {query_cost: 10ms, workers: 32} # 3,200 QPS
cache: {ttl: 1m, maxmemory: 7MB, policy: allkeys-lru}
traffic:
  - {name: shoppers, rate: 500}
  - {name: scraper, hostile: true, rate: 3500, keys: {dist: absent}}
strategies: [none, null-cache, bloom+null-cache]
expect:
  - {strategy: null-cache, metric: db_demand, stream: scraper, min: 0.95, relative_to: none}
  - {strategy: null-cache, metric: redis_peak_keys, min: 2, relative_to: none}
  - {strategy: null-cache, metric: hit_ratio, from: 6s, max: 0.85, relative_to: none}
  - {strategy: bloom+null-cache, metric: db_demand, stream: scraper, max: 0.03, relative_to: none}
  - {strategy: bloom+null-cache, metric: hit_ratio, from: 6s, min: 1.15, relative_to: null-cache}
