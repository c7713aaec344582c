target:
  command: [../bin/service]
  env:
    COALESCING: mutex-losers-fail
    BLOOM_BITS: "131072"
    ON_REDIS_ERROR: bulkhead
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 2}
