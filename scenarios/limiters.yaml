name: limiters
about: A burst of misses spans a window boundary, under four rate-limiting algorithms with the same limit.
duration: 2500ms
db: {query_cost: 20ms, workers: 14} # 700 QPS, so the limit is 630
service: {on_timeout: discard}
traffic:
  - {name: burst, from: 700ms, until: 1700ms, rate: 2400, keys: {dist: absent}}
strategies:
  - none
  - rate-limit(algorithm=fixed-window)
  - rate-limit(algorithm=sliding-window)
  - rate-limit(algorithm=token-bucket)
  - rate-limit(algorithm=leaky-bucket)
expect:
  - {strategy: none, metric: timeout, min: 1000}
  # The quota of two windows is admitted in just over 0.5 s.
  - {strategy: rate-limit(algorithm=fixed-window), metric: db_demand, min: 1100, max: 1300}
  - {strategy: rate-limit(algorithm=fixed-window), metric: db_demand_peak, min: 1700}
  - {strategy: rate-limit(algorithm=fixed-window), metric: timeout, min: 300}
  # The quota of one window is admitted, but as a single burst.
  - {strategy: rate-limit(algorithm=sliding-window), metric: db_demand, max: 750}
  - {strategy: rate-limit(algorithm=sliding-window), metric: db_demand_peak, min: 1000}
  - {strategy: rate-limit(algorithm=token-bucket), metric: db_demand_peak, max: 900}
  - {strategy: rate-limit(algorithm=token-bucket), metric: timeout, max: 20}
  - {strategy: rate-limit(algorithm=leaky-bucket), metric: db_demand_peak, max: 780}
  - {strategy: rate-limit(algorithm=leaky-bucket), metric: timeout, max: 20}
