target:
  command: [/usr/bin/python3, -B, -m, gunicorn, --chdir, ../python, --bind, "127.0.0.1:${PORT}", --preload, --workers, "4", "app:application"]
  env:
    CACHE_NONE: "1"
    SESSION_KEY: corpus-session
  headers: {Cookie: sessionid=corpus-session}
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 1}
