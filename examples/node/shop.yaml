target:
  variants:
    - {name: before, command: [node, before.js]}
    - {name: after, command: [node, after.js]}
  ready: /healthz
  read:
    path: /items/{key}
    answer: {id: id, version: version, value: value}
  update:
    method: PUT
    path: /items/{key}
    body: '{"value": "{value}"}'
  cache_key: item:{key}
service: {instances: 2}
