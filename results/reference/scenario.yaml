name: avalanche
about: The catalogue was loaded in one batch, so it expires in one batch.
duration: 9s
trigger: 4s
data:
  rows: 4000
  value_bytes: 256
db:
  query_cost: 20ms
  workers: 32
cache:
  ttl: 4s
  start: warm
  topology: single
service:
  instances: 3
  timeout: 500ms
  on_timeout: cancel
  pool: 32
  redis_client: batched
  redis_timeout: 100ms
client: {}
slo:
  goodput: 0.99
  p99: 250ms
  max_stale: 8s
traffic:
  - name: shoppers
    op: read
    via: service
    rate: 4000
    arrivals: poisson
    keys:
      dist: uniform
  - name: editors
    op: update
    via: service
    rate: 20
    arrivals: poisson
    keys:
      dist: uniform
strategies:
  - none
  - mutex
  - jitter
  - preheat
  - logical-expiry
  - jitter+logical-expiry
expect:
  - strategy: none
    metric: db_demand_peak
    min: 2400
  - strategy: none
    metric: goodput
    from: 4s
    until: 6s
    max: 0.9
  - strategy: mutex
    metric: db_demand_peak
    min: 0.6
    relative_to: none
  - strategy: mutex
    metric: goodput
    from: 4s
    until: 6s
    max: 0.95
  - strategy: jitter
    metric: db_demand_peak
    max: 0.4
    relative_to: none
  - strategy: jitter+logical-expiry
    metric: goodput
    min: 0.999
  - strategy: preheat
    metric: warmup_queries
    min: 4000
  - metric: wrong
    max: 0
