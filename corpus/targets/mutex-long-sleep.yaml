target:
  command: [../bin/service]
  env:
    COALESCING: mutex-long-sleep
    BLOOM_BITS: "131072"
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 2}
