name: retry-storm
about: The database is slow for two seconds, and the retries keep it overloaded long after.
duration: 10s
data: {rows: 8000}
cache: {ttl: 4s, start: steady}
service: {on_timeout: discard}
client: {retries: 3} # with no backoff; try --set client.backoff=1s, or client.retries=0
traffic:
  - {name: shoppers, rate: 1300}
faults:
  - {at: 2s, do: db-slow, by: 100ms, for: 2s}
strategies: [none, breaker, bulkhead]
expect:
  - {strategy: none, metric: recovered, max: 0}
  - {strategy: none, metric: retries, from: 8s, min: 3000}
  - {strategy: breaker, metric: recovered, min: 1}
  - {strategy: bulkhead, metric: recovered, min: 1}
  - {strategy: bulkhead, metric: retries, max: 0.1, relative_to: none}
