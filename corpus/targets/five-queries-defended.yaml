target:
  command: [../bin/service]
  env:
    QUERIES_PER_ROW: "5"
    NULL_TTL: 1m
    COALESCING: singleflight
    JITTER: wide
    ON_REDIS_ERROR: bulkhead
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 2}
