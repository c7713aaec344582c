about: The cache is flushed, and loads that finish after their callers have left are thrown away.
duration: 3s
data: {rows: 400}
db: {query_cost: 40ms, workers: 8} # 200 queries a second
cache: {ttl: 1m}
service: {instances: 2, timeout: 300ms, on_timeout: discard}
traffic:
  - {name: shoppers, rate: 800}
faults:
  - {at: 200ms, do: flush}
strategies: [none, bulkhead, queue-deadline(turns=4)]
expect:
  - {strategy: none, metric: goodput, from: 2s, max: 0.5}
  - {strategy: queue-deadline(turns=4), metric: goodput, from: 2s, min: 0.7}
