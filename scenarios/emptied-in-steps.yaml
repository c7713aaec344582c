name: emptied-in-steps
about: Cache nodes are replaced by empty ones, one at a time, until loads time out and the cache stops refilling.
duration: 11s
data: {rows: 8000}
cache: {ttl: 30s, start: steady, topology: cluster}
service: {on_timeout: discard}
traffic:
  - {name: users, rate: 4000}
faults:
  - {at: 1s, do: flush, node: 1}
  - {at: 2s, do: flush, node: 2}
  - {at: 3s, do: flush, node: 3}
strategies: [none, rate-limit]
expect:
  # The database absorbs the first step.
  - {strategy: none, metric: goodput, until: 2s, min: 0.99}
  - {strategy: none, metric: recovered, max: 0}
  - {strategy: rate-limit, metric: recovered, min: 1}
