target:
  command: [../bin/service]
  env:
    JITTER: per-process
    ON_REDIS_ERROR: stale-copy
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 1}
