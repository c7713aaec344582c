name: redis-slow
about: Redis responds slowly, and go-redis's default timeouts are longer than the request timeout.
duration: 7s
cache: {ttl: 1m}
service: {redis_client: stock}
traffic:
  - {name: shoppers, rate: 1000}
faults:
  - {at: 1s, do: redis-slow, by: 600ms, for: 3s}
strategies: [none, breaker, redis-timeout, redis-timeout+breaker]
expect:
  - {strategy: none, metric: goodput, from: 1500ms, until: 3500ms, max: 0.1}
  # A circuit breaker counts a failure only when the call returns.
  - {strategy: breaker, metric: timeout, min: 300}
  - {strategy: breaker, metric: timeout, max: 0.6, relative_to: none}
  - {strategy: redis-timeout, metric: goodput, min: 0.99}
  - {strategy: redis-timeout, metric: db_demand, min: 2500} # the cost: every read is a miss
  - {strategy: redis-timeout+breaker, metric: goodput, min: 0.99}
  - {strategy: redis-timeout+breaker, metric: p50_ms, from: 2s, until: 4s, max: 0.8, relative_to: redis-timeout}
