target:
  command: [../bin/go-redis-cache]
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 2}
