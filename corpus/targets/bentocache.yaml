target:
  command: [node, ../node/bentocache.js]
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 1}
