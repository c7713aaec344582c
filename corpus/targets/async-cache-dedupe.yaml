target:
  command: [node, ../node/async-cache-dedupe.js]
  env:
    JITTER_SECONDS: "600"
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 1}
