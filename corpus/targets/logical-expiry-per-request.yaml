target:
  command: [../bin/service]
  env:
    LOGICAL_REFRESH: per-request
    NULL_TTL: 1m
    ON_REDIS_ERROR: fail-fast
  read:
    path: /items/{key}
    answer: {id: id}
  keep_ttls: true
service: {instances: 2}
