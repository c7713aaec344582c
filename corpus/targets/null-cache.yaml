target:
  command: [../bin/service]
  env:
    NULL_TTL: 1m
    QUERY_MODE: prepared
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 2}
