name: error-deletes-key
about: Each failed load deletes the cache key, so the stampede from one expiry is self-sustaining.
duration: 7s
data: {rows: 1}
db: {query_cost: 100ms, workers: 16} # 160 QPS
cache: {ttl: 1m}
service: {pool: 8, delete_on_error: true} # try --set service.delete_on_error=false
traffic:
  - {name: clients, rate: 2000, keys: {dist: hot}}
faults:
  - {at: 1s, do: expire, hottest: 1}
strategies: [none, breaker, mutex]
expect:
  - {strategy: none, metric: recovered, max: 0}
  # Some loads succeed and fill the key, but concurrent failed loads delete it again.
  - {strategy: none, metric: hit_ratio, from: 5s, min: 0.002, max: 0.5}
  - {strategy: breaker, metric: recovered, min: 1}
  - {strategy: mutex, metric: hot_key_loads, max: 1}
  - {strategy: mutex, metric: goodput, min: 0.99}
