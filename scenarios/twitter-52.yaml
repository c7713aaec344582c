# The skew, value size and share of writes are those of cluster 52 in Twitter's cache traces
# (Yang, Yue and Rashmi, OSDI 2020; github.com/twitter/cache-trace, CC BY 4.0). Its 24,250 QPS
# is scaled down to a sixth. The rows, the database and the flush are not from the trace.
name: twitter-52
about: The cache is flushed under traffic as skewed as Twitter's cluster 52. Coalescing the loads of its few hot keys removes most timeouts.
duration: 8s
data: {rows: 100000, value_bytes: 273}
db: {query_cost: 20ms, workers: 24} # 1,200 QPS
cache: {ttl: 24h, start: warm}
traffic:
  - {name: readers, rate: 3800, keys: {dist: zipf, alpha: 1.2117}}
  - {name: writers, op: update, rate: 240, keys: {dist: zipf, alpha: 1.2117}}
faults:
  - {at: 2s, do: flush}
strategies: [none, singleflight, mutex]
expect:
  - {strategy: none, metric: goodput, from: 2s, until: 4s, max: 0.95}
  - {strategy: singleflight, metric: db_demand_peak, max: 0.85, relative_to: none}
  - {strategy: singleflight, metric: timeout, max: 0.3, relative_to: none}
  - {strategy: mutex, metric: timeout, max: 0.3, relative_to: none}
