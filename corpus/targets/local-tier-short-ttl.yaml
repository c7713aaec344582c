target:
  command: [../bin/service]
  env:
    LOCAL_TTL: 50ms
    BACKGROUND_INTERVAL: 100ms
    COALESCING: singleflight
    NULL_TTL: 1m
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 2}
