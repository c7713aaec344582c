target:
  command: [../bin/service]
  env:
    JITTER: narrow
    COALESCING: singleflight
    ON_REDIS_ERROR: fail-fast
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 2}
