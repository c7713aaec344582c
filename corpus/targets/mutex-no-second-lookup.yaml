target:
  command: [../bin/service]
  env:
    COALESCING: mutex-no-second-lookup
    ON_REDIS_ERROR: fail-fast
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 2}
