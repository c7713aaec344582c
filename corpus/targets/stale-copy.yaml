target:
  command: [../bin/service]
  env:
    ON_REDIS_ERROR: stale-copy
    NULL_TTL: 1m
  read: GET /items/{key}
service: {instances: 1}
