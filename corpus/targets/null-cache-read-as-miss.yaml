target:
  command: [../bin/service]
  env:
    NULL_TTL: 1m
    NULL_READ_AS_MISS: "1"
    QUERY_MODE: transaction
  read: GET /items/{key}
service: {instances: 2}
