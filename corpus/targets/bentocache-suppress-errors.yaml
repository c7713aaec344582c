target:
  command: [node, ../node/bentocache.js]
  env:
    SKIP_ABSENT: "1"
    SUPPRESS_L2_ERRORS: "1"
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 1}
