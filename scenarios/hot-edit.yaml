name: hot-edit
about: A hot page is edited faster than it can be rebuilt.
duration: 6s
trigger: 1s
data: {rows: 1}
db: {query_cost: 300ms, workers: 32}
cache: {ttl: 1m}
service: {timeout: 1s}
slo: {max_stale: 2s}
traffic:
  - {name: readers, rate: 1000, keys: {dist: hot}}
  # Every query takes 300 ms here, so no write can meet the readers' p99.
  - {name: editors, op: update, p99: 500ms, from: 1s, rate: 5, arrivals: even, keys: {dist: hot}}
strategies: [none, lease, mutex, logical-expiry]
expect:
  - {strategy: none, metric: goodput, from: 1s, max: 0.85}
  # An update invalidates every load before it finishes, so the lease rejects every fill.
  - {strategy: lease, metric: hit_ratio, from: 2s, max: 0.2}
  - {strategy: mutex, metric: hot_key_loads, max: 0.1, relative_to: none}
  - {strategy: mutex, metric: p90_ms, from: 2s, min: 100}
  - {strategy: logical-expiry, metric: goodput, min: 0.99}
  - {strategy: logical-expiry, metric: hot_key_loads, max: 0.1, relative_to: none}
