target:
  command: [../bin/service]
  env:
    JITTER: milliseconds
    BLOOM_BITS: "131072"
    COALESCING: singleflight
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 2}
