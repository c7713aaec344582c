name: stale-fill
about: A slow reader stores the row that it read before a write, after the write has invalidated it.
duration: 5s
data: {rows: 200}
cache: {ttl: 1m}
service: {build_time: 150ms} # between reading the row and storing it
slo: {p99: 400ms, max_stale: 500ms}
traffic:
  - {name: readers, rate: 1000}
  - {name: editors, op: update, until: 3s, rate: 200}
strategies: [none, mutex, lease]
expect:
  # The writes have stopped, and the old rows stay until their TTL.
  - {strategy: none, metric: stale, from: 4s, min: 15}
  - {strategy: none, metric: max_stale_s, min: 2}
  - {strategy: mutex, metric: stale, from: 4s, min: 15}
  - {strategy: lease, metric: stale, max: 0}
  - {strategy: lease, metric: goodput, min: 0.99}
