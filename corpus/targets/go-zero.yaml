target:
  command: [../bin/go-zero]
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 2}
