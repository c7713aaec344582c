target:
  command: [../bin/service]
  env:
    BLOOM_BITS: "131072"
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 2, timeout: 10s}
