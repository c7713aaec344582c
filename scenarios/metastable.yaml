name: metastable
about: After one flush every load times out in the queue and is discarded, so the cache never refills.
duration: 11s
data: {rows: 8000}
cache: {ttl: 10s, start: steady}
service: {on_timeout: discard}
traffic:
  - {name: shoppers, rate: 4000}
faults:
  - {at: 1s, do: flush}
strategies: [none, rate-limit, bulkhead]
expect:
  - {strategy: none, metric: goodput, until: 1s, min: 0.99}
  - {strategy: none, metric: recovered, max: 0}
  - {strategy: none, metric: goodput, from: 9s, max: 0.5}
  - {strategy: rate-limit, metric: recovered, min: 1}
  - {strategy: rate-limit, metric: goodput, from: 9s, min: 0.99}
  - {strategy: bulkhead, metric: recovered, min: 1}
