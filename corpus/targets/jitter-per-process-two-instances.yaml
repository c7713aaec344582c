target:
  command: [../bin/service]
  env:
    JITTER: per-process
    NULL_TTL: 1m
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 2}
