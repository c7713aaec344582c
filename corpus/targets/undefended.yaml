target:
  command: [../bin/service]
  read:
    path: /items/{key}
    answer: {id: id}
  cache_key: item:{key}
service: {instances: 2}
