target:
  command: [../bin/service]
  env:
    ON_REDIS_ERROR: bulkhead-200
    JITTER: wide
  read: GET /items/{key}
service: {instances: 2}
