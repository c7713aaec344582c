target:
  command: [../bin/service]
  env:
    WORKER_COUNT: "3"
    ON_REDIS_ERROR: fail-fast
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 1}
