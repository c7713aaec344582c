target:
  command: [puma, --environment, production, --threads, "16:16", --bind, "tcp://127.0.0.1:${PORT}", ../ruby/config.ru]
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 1}
