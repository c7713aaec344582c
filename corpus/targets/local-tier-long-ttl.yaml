target:
  command: [../bin/service]
  env:
    LOCAL_TTL: 1m
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 1}
