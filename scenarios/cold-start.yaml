name: cold-start
about: The service starts with an empty cache under full traffic.
duration: 5s
trigger: 0s
cache: {ttl: 10s, start: cold}
traffic:
  - {name: shoppers, rate: 4000}
strategies: [none, singleflight, preheat]
expect:
  - {strategy: none, metric: goodput, until: 2s, max: 0.9}
  - {strategy: singleflight, metric: db_demand_peak, min: 0.6, relative_to: none}
  - {strategy: preheat, metric: goodput, min: 0.999}
  - {strategy: preheat, metric: warmup_queries, min: 4000}
