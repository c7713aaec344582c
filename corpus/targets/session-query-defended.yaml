target:
  command: [../bin/service]
  env:
    SESSION_QUERY: "1"
    BLOOM_BITS: "131072"
    COALESCING: singleflight
    JITTER: wide
    ON_REDIS_ERROR: fail-fast
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 2}
