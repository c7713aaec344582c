target:
  command: [/usr/bin/python3, -B, -m, gunicorn, --chdir, ../python, --bind, "127.0.0.1:${PORT}", --preload, --workers, "2", --threads, "8", "app:application"]
  env:
    CACHE_NONE: "1"
    IGNORE_EXCEPTIONS: "1"
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 1}
