name: bloom-churn
about: Rows are deleted, and a plain Bloom filter still passes their ids.
duration: 7s
trigger: 2s
data: {rows: 3000}
db: {query_cost: 20ms, workers: 20} # 1,000 QPS
cache: {ttl: 1m}
service: {on_timeout: fill} # FIFO, so that the scan that rebuilds the filter is not starved
traffic:
  - {name: clearance, op: delete, until: 2s, rate: 700}
  - {name: shoppers, from: 2s, rate: 3500}
  - {name: scraper, hostile: true, from: 2s, rate: 500, keys: {dist: absent}}
strategies:
  - bloom
  - bloom(rebuild=3s)
  - counting-bloom
  - bloom(capacity=1000)
  - bloom(deletes=clear-bits)
expect:
  - {strategy: bloom, metric: db_demand, stream: shoppers, from: 5s, min: 2000}
  - {strategy: bloom, metric: goodput, from: 5s, max: 0.9}
  - {strategy: bloom(rebuild=3s), metric: db_demand, stream: shoppers, until: 3s, min: 0.8, relative_to: bloom}
  - {strategy: bloom(rebuild=3s), metric: db_demand, stream: shoppers, from: 5s, max: 0.1, relative_to: bloom}
  - {strategy: counting-bloom, metric: db_demand, stream: shoppers, max: 0.1, relative_to: bloom}
  - {strategy: counting-bloom, metric: goodput, min: 0.99}
  - {strategy: counting-bloom, metric: wrong, max: 0}
  # The filter holds three times the rows that it was sized for.
  - {strategy: bloom(capacity=1000), metric: db_demand, stream: scraper, min: 10, relative_to: bloom}
  - {strategy: bloom(deletes=clear-bits), metric: wrong, min: 500}
