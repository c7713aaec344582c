about: The catalogue is imported just before the launch, and so expires all at once.
duration: 5s
trigger: 3s
data: {rows: 300}
db: {query_cost: 40ms, workers: 8} # 200 queries a second
cache: {ttl: 3s, start: warm}
traffic:
  - {name: shoppers, rate: 800}
  - {name: editors, op: update, rate: 5}
