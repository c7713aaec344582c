target:
  command: [../bin/service]
  env:
    COALESCING: singleflight-per-request
    NULL_TTL: 1m
    JITTER: wide
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 2}
