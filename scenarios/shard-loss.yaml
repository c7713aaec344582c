name: shard-loss
about: One of a Cluster's three primaries is killed, and its share of the reads goes to the database.
duration: 9s
db: {query_cost: 20ms, workers: 15} # 750 QPS
cache: {ttl: 1m, topology: cluster}
traffic:
  - {name: shoppers, rate: 4000, keys: {dist: zipf, alpha: 0.9}}
faults:
  - {at: 1s, do: redis-kill, node: 2, for: 2s} # a Cluster node then rejects commands for its first 2s
strategies: [none, rate-limit+degrade, local-cache]
expect:
  # The other two nodes continue to serve.
  - {strategy: none, metric: hit_ratio, from: 1500ms, until: 3s, min: 0.5, max: 0.8}
  - {strategy: none, metric: goodput, from: 1500ms, until: 3s, max: 0.9}
  - {strategy: none, metric: goodput, from: 8s, min: 0.99}
  - {strategy: rate-limit+degrade, metric: timeout, max: 0.05, relative_to: none}
  - {strategy: local-cache, metric: goodput, min: 0.99}
