target:
  command: [../bin/service]
  env:
    ON_REDIS_ERROR: bulkhead
    PRE_PING: "1"
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 2}
