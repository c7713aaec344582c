target:
  command: [../bin/service]
  env:
    COALESCING: singleflight
    BLOOM_BITS: "131072"
    ON_REDIS_ERROR: fail-fast
    WORKER_COUNT: "6"
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 1}
