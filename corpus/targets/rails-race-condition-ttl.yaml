target:
  command: [puma, --environment, production, --threads, "16:16", --bind, "tcp://127.0.0.1:${PORT}", ../ruby/config.ru]
  env:
    RACE_CONDITION_TTL: "10"
    SKIP_NIL: "1"
  read:
    path: /items/{key}
    answer: {id: id}
  keep_ttls: true
service: {instances: 2}
