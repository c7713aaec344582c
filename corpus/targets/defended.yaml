target:
  command: [../bin/service]
  env:
    BLOOM_BITS: "131072"
    COALESCING: singleflight
    JITTER: wide
    ON_REDIS_ERROR: stale-copy
  read:
    path: /items/{key}
    answer: {id: id}
  cache_key: item:{key}
service: {instances: 1}
