apiVersion: 1
providers:
  - name: cachequake
    type: file
    options: {path: /etc/grafana/provisioning/dashboards}
