target:
  command: [../bin/service]
  env:
    POOL_SIZE: "2"
    NULL_TTL: 1m
    ON_REDIS_ERROR: fail-fast
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 2}
