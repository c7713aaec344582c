name: avalanche
about: The catalogue was cached in one batch, so all its keys expire at once.
duration: 9s
trigger: 4s
data: {rows: 4000, value_bytes: 256}
db: {query_cost: 20ms, workers: 32} # 1,600 QPS
cache: {ttl: 4s, start: warm}
service: {instances: 3, timeout: 500ms}
slo: {goodput: 0.99, p99: 250ms}
traffic:
  - {name: shoppers, rate: 4000, keys: {dist: uniform}}
  - {name: editors, op: update, rate: 20, keys: {dist: uniform}}
strategies:
  - none
  - mutex
  - jitter
  - preheat
  - logical-expiry
  - jitter+logical-expiry
expect:
  - {strategy: none, metric: db_demand_peak, min: 2400} # 1.5 times the capacity
  - {strategy: none, metric: goodput, from: 4s, until: 6s, max: 0.9}
  # A lock coalesces the loads of one key, but here nearly every miss is for a different key.
  - {strategy: mutex, metric: db_demand_peak, min: 0.6, relative_to: none}
  - {strategy: mutex, metric: goodput, from: 4s, until: 6s, max: 0.95}
  - {strategy: jitter, metric: db_demand_peak, max: 0.4, relative_to: none}
  - {strategy: jitter+logical-expiry, metric: goodput, min: 0.999}
  - {strategy: preheat, metric: warmup_queries, min: 4000}
  - {metric: wrong, max: 0}
