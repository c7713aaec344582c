name: null-then-insert
about: A negative cache entry masks a row that has since been inserted.
duration: 4s
data: {rows: 100}
db: {query_cost: 20ms, workers: 14} # 700 QPS
cache: {ttl: 10s}
slo: {max_stale: 500ms}
traffic:
  - {name: waiting, rate: 1000, keys: {dist: absent, count: 100}}
  - {name: publishers, op: insert, from: 1s, rate: 20, keys: {dist: absent, count: 100}}
strategies: [none, null-cache(on_insert=keep), null-cache]
expect:
  - {strategy: none, metric: goodput, max: 0.97}
  - {strategy: null-cache(on_insert=keep), metric: stale, min: 200}
  - {strategy: null-cache(on_insert=keep), metric: max_stale_s, min: 2}
  - {strategy: null-cache, metric: goodput, min: 0.99}
  - {strategy: null-cache, metric: db_demand, max: 0.2, relative_to: none}
