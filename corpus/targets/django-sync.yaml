target:
  command: [/usr/bin/python3, -B, -m, gunicorn, --chdir, ../python, --bind, "127.0.0.1:${PORT}", --preload, --workers, "4", "app:application"]
  read:
    path: /items/{key}
    answer: {id: id}
service: {instances: 1}
