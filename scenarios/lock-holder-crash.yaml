name: lock-holder-crash
about: The instance that holds the lock is killed. A lock with no TTL is then never released.
duration: 7s
data: {rows: 1}
db: {query_cost: 400ms, workers: 8}
cache: {ttl: 2s, start: warm}
service: {timeout: 2s}
slo: {p99: 1800ms}
traffic:
  - {name: fans, rate: 300, keys: {dist: hot}}
faults:
  - {at: 2s, do: instance-kill, holder: true, for: 500ms}
strategies: [mutex(lock_ttl=0s), mutex(lock_ttl=1s)]
expect:
  - {strategy: mutex(lock_ttl=0s), metric: goodput, from: 3s, max: 0}
  - {strategy: mutex(lock_ttl=1s), metric: goodput, from: 3s, min: 0.99}
  # Callers wait for the rest of the lock's TTL, and then for a second load.
  - {strategy: mutex(lock_ttl=1s), metric: lock_wait_p99_ms, min: 900}
