target:
  command: [../bin/service]
  env:
    COALESCING: mutex-long-sleep
    BLOOM_BITS: "131072"
    ON_REDIS_ERROR: fail-fast
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 2, timeout: 5s}
