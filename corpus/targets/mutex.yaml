target:
  command: [../bin/service]
  env:
    COALESCING: mutex
    NULL_TTL: 1m
    QUERY_MODE: transaction
  read:
    path: /items/{key}
    answer: {id: id}
  cache_key: item:{key}
service: {instances: 2}
