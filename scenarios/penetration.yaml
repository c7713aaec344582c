name: penetration
about: A scraper requests ids that do not exist, so nothing is cached and each request reaches the database.
duration: 9s
data: {rows: 4000, value_bytes: 256}
db: {query_cost: 20ms, workers: 32} # 1,600 QPS
cache: {ttl: 10s, start: steady}
service: {instances: 3, timeout: 500ms}
slo: {goodput: 0.99, p99: 250ms}
traffic:
  - {name: shoppers, rate: 1500, keys: {dist: uniform}}
  - {name: editors, op: update, rate: 20, keys: {dist: uniform}}
  - {name: repeating, hostile: true, from: 1s, until: 4s, rate: 2500, keys: {dist: absent, count: 200}}
  - {name: never-repeating, hostile: true, from: 5s, until: 8s, rate: 2500, keys: {dist: absent}}
  - {name: malformed, hostile: true, from: 1s, until: 8s, rate: 100, keys: {dist: invalid}}
strategies:
  - none
  - validate
  - null-cache
  - bloom
  - validate+bloom+null-cache
expect:
  - {strategy: none, metric: db_demand, stream: repeating, min: 7000}
  - {strategy: none, metric: goodput, from: 2s, until: 4s, max: 0.97}
  - {strategy: validate, metric: db_demand, stream: malformed, max: 0}
  - {strategy: validate, metric: db_demand, stream: never-repeating, min: 0.95, relative_to: none}
  - {strategy: null-cache, metric: db_demand, stream: repeating, max: 0.2, relative_to: none}
  - {strategy: null-cache, metric: db_demand, stream: never-repeating, min: 0.95, relative_to: none}
  - {strategy: null-cache, metric: redis_peak_keys, from: 5s, min: 1.2, relative_to: none}
  - {strategy: bloom, metric: filter_false_positive_rate, min: 0.0001, max: 0.03}
  - {strategy: bloom, metric: db_demand, stream: never-repeating, max: 0.03, relative_to: none}
  - {strategy: validate+bloom+null-cache, metric: goodput, min: 0.99}
  - {metric: wrong, max: 0}
