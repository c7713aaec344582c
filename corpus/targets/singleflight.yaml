target:
  command: [../bin/service]
  env:
    COALESCING: singleflight
    PRE_PING: "1"
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 3}
