target:
  command: [../bin/service]
  env:
    JITTER: wide
    QUERY_MODE: multi-statement
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 2}
