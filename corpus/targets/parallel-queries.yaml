target:
  command: [../bin/service]
  env:
    QUERIES_PER_ROW: "3"
    PARALLEL_QUERIES: "1"
    COALESCING: singleflight
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 2}
