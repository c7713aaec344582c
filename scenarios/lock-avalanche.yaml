name: lock-avalanche
about: A lock coalesces the loads of one key, so when thousands of keys expire at once it mostly adds Redis commands and latency.
duration: 8s
trigger: 3s
data: {rows: 3500}
cache: {ttl: 3s, start: warm}
traffic:
  - {name: shoppers, rate: 4000}
strategies: [none, mutex, jitter]
expect:
  - {strategy: mutex, metric: db_demand_peak, min: 0.6, relative_to: none}
  - {strategy: mutex, metric: redis_commands, from: 3s, until: 5s, min: 1.5, relative_to: none}
  - {strategy: mutex, metric: lock_wait_p99_ms, min: 100}
  - {strategy: jitter, metric: db_demand_peak, max: 0.45, relative_to: none}
