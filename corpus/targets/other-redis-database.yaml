target:
  command: [../bin/service]
  env:
    REDIS_DB: "3"
    NULL_TTL: 1m
    JITTER: wide
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 2}
