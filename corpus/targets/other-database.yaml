target:
  command: [../bin/service]
  env:
    OTHER_DATABASE: "1"
  read: GET /items/{key}
service: {instances: 2}
