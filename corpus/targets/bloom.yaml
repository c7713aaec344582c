target:
  command: [../bin/service]
  env:
    BLOOM_BITS: "131072"
    BACKGROUND_INTERVAL: 100ms
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 2}
