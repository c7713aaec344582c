target:
  command: [../bin/service]
  env:
    NULL_TTL: 30ms
    JITTER: wide
    ON_REDIS_ERROR: fail-fast
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 2}
