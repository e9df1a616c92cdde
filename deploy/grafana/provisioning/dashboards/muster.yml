apiVersion: 1
providers:
  - name: muster
    folder: muster
    type: file
    options:
      path: /etc/grafana/muster
