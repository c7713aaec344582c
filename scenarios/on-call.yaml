name: on-call
about: A sale opens on a cold cache, while an operator preheats its hottest rows and raises a limit that was set too low.
duration: 9s
trigger: 2s
data: {rows: 8000}
cache: {ttl: 1m, start: cold}
service: {on_timeout: discard}
traffic:
  - {name: sale, from: 2s, rate: 4000, keys: {dist: zipf, alpha: 0.5}}
faults:
  - {at: 100ms, do: preheat, hottest: 200} # through one instance, and so within its third of the limit
  - {at: 3500ms, do: tune, set: rate-limit.rate, to: 1400}
strategies: [none, rate-limit(rate=500)]
expect:
  - {metric: background_loads, until: 2s, min: 200}
  - {strategy: none, metric: recovered, max: 0}
  - {strategy: rate-limit(rate=500), metric: db_demand_peak, until: 3400ms, max: 800}
  - {strategy: rate-limit(rate=500), metric: db_demand_peak, from: 3500ms, min: 1200}
  - {strategy: rate-limit(rate=500), metric: goodput, from: 7s, min: 0.98}
