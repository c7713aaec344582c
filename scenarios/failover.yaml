name: failover
about: The primary is killed, and until the Sentinels promote its replica every read goes to the database.
duration: 10s # long enough for a second election, if the first has a split vote
cache: {ttl: 1m, topology: sentinel}
traffic:
  - {name: shoppers, rate: 3500, keys: {dist: zipf, alpha: 1}}
faults:
  - {at: 1s, do: redis-kill} # permanently, so that recovery_s is the failover time
strategies: [none, rate-limit+degrade, local-cache]
expect:
  - {strategy: none, metric: goodput, from: 1s, until: 2s, max: 0.8}
  # The replica takes over with its data.
  - {strategy: none, metric: hit_ratio, from: 9s, min: 0.99}
  - {strategy: rate-limit+degrade, metric: timeout, max: 0.05, relative_to: none}
  - {strategy: local-cache, metric: goodput, min: 0.99}
