name: redis-outage
about: Redis is killed and restarts empty. Every lock is lost, and writes cannot invalidate the cache during the outage.
duration: 9s
cache: {ttl: 10s, start: steady}
traffic:
  - {name: shoppers, rate: 4000, keys: {dist: zipf, alpha: 1}}
  - {name: editors, op: update, rate: 20, keys: {dist: zipf, alpha: 1}}
faults:
  - {at: 2s, do: redis-kill, for: 3s}
strategies:
  - none
  - mutex
  - breaker+rate-limit+degrade
  - local-cache
  - local-cache+breaker+rate-limit+degrade
  - local-cache+retry-invalidation
expect:
  - {strategy: none, metric: goodput, from: 2s, until: 5s, max: 0.6}
  - {strategy: mutex, metric: goodput, from: 2s, until: 5s, max: 0.6}
  # The guards cannot raise the database's throughput. They reduce its load, and turn timeouts into fast fallbacks.
  - {strategy: breaker+rate-limit+degrade, metric: db_demand_peak, max: 0.55, relative_to: none}
  - {strategy: breaker+rate-limit+degrade, metric: timeout, max: 0.05, relative_to: none}
  - {strategy: breaker+rate-limit+degrade, metric: degraded, min: 5000}
  - {strategy: local-cache, metric: goodput, from: 2s, until: 5s, min: 0.9}
  - {strategy: local-cache+breaker+rate-limit+degrade, metric: goodput, from: 2s, until: 5s, min: 0.9}
  - {strategy: local-cache+breaker+rate-limit+degrade, metric: timeout, max: 0.05, relative_to: none}
  # A write is committed and then fails, because its invalidation does. Retrying that later lets the write succeed.
  - {strategy: local-cache, metric: goodput, stream: editors, from: 2.2s, until: 4.8s, max: 0.05}
  - {strategy: local-cache+retry-invalidation, metric: goodput, stream: editors, from: 2.2s, until: 4.8s, min: 0.9}
  - {strategy: local-cache+retry-invalidation, metric: wrong, max: 0}
  # Other instances receive no invalidation meanwhile, so they serve the old row until the local TTL of 2.5 s ends.
  - {strategy: local-cache+retry-invalidation, metric: max_stale_s, from: 2s, until: 5s, min: 0.5, max: 3}
