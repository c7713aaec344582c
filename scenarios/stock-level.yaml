name: stock-level
about: A stock count must never be read stale, which rules out serving the old copy during a refresh.
duration: 5s
data: {rows: 200}
cache: {ttl: 4s, start: steady}
service: {build_time: 20ms}
slo: {goodput: 1, max_stale: 0s}
traffic:
  - {name: shoppers, rate: 2000, keys: {dist: zipf, alpha: 1}}
  - {name: checkout, op: update, rate: 80, keys: {dist: zipf, alpha: 1}}
strategies: [none, logical-expiry, double-cache, never-expire, lease]
expect:
  - {strategy: none, metric: stale, min: 10} # caused by the race that stale-fill shows
  - {strategy: logical-expiry, metric: survived, max: 0}
  - {strategy: logical-expiry, metric: stale, min: 50}
  - {strategy: double-cache, metric: stale, min: 50}
  - {strategy: never-expire, metric: stale, min: 50}
  - {strategy: lease, metric: stale, max: 0}
  - {strategy: lease, metric: survived, min: 1}
