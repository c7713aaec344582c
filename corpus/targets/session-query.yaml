target:
  command: [../bin/service]
  env:
    SESSION_QUERY: "1"
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 2}
