target:
  command: [../bin/service]
  env:
    QUERIES_PER_ROW: "5"
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 2}
