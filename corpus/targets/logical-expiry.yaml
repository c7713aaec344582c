target:
  command: [../bin/service]
  env:
    LOGICAL_REFRESH: serial
  read:
    path: /items/{key}
    answer: {id: id}
  keep_ttls: true
service: {instances: 2}
