name: lock-expiry
about: The lock expires before the load finishes, so the load is repeated, and an unchecked release deletes another caller's lock.
duration: 3500ms
data: {rows: 4}
db: {query_cost: 900ms, workers: 12} # 13 QPS
cache: {ttl: 1500ms, start: warm}
service: {timeout: 2s}
slo: {p99: 1500ms}
traffic:
  - {name: fans, rate: 500, keys: {dist: hot, count: 4}}
strategies:
  - mutex(lock_ttl=200ms)
  - mutex(lock_ttl=200ms,release=any)
  - mutex
expect:
  - {strategy: mutex(lock_ttl=200ms), metric: loads_per_expiry, min: 3}
  - {strategy: mutex(lock_ttl=200ms), metric: locks_stolen, max: 0}
  - {strategy: "mutex(lock_ttl=200ms,release=any)", metric: locks_stolen, min: 1}
  - {strategy: mutex, metric: loads_per_expiry, min: 1, max: 1}
