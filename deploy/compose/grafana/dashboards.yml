apiVersion: 1

providers:
  - name: pinchpoint
    folder: Pinchpoint
    type: file
    options:
      path: /etc/grafana/dashboards
