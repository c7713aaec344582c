name: breakdown
about: One hot key that is slow to rebuild expires, and every caller rebuilds it at once.
duration: 6s
trigger: 3s
data: {rows: 20, value_bytes: 256}
db: {query_cost: 300ms, workers: 32} # 107 QPS
cache: {ttl: 3s, start: warm}
service: {instances: 3, timeout: 1s}
slo: {goodput: 0.99, p99: 250ms}
traffic:
  - {name: fans, rate: 1000, keys: {dist: hot, count: 1}}
  - {name: browsers, rate: 10, keys: {dist: uniform, skip: 1}}
  # Every query takes 300 ms here, so no write can meet the readers' p99.
  - {name: editors, op: update, p99: 500ms, rate: 1, arrivals: even, keys: {dist: uniform, skip: 1}}
strategies:
  - none
  - jitter
  - singleflight
  - mutex
  - logical-expiry
expect:
  # 1 + rD = 1 + 1,000 QPS x 0.3 s = 301
  - {strategy: none, metric: loads_per_expiry, min: 230, max: 400}
  - {strategy: jitter, metric: loads_per_expiry, min: 230, max: 400}
  - {strategy: singleflight, metric: loads_per_expiry, min: 1, max: 3}
  - {strategy: mutex, metric: loads_per_expiry, min: 1, max: 1}
  - {strategy: mutex, metric: p99_ms, stream: fans, min: 150}
  - {strategy: logical-expiry, metric: loads_per_expiry, min: 1, max: 1}
  - {strategy: logical-expiry, metric: p99_ms, stream: fans, max: 0.33, relative_to: mutex}
  - {metric: wrong, max: 0}
