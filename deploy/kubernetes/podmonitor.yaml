apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: pinchpoint
spec:
  selector:
    matchLabels:
      pinchpoint: enabled
  podMetricsEndpoints:
    - port: pinchpoint
      interval: 15s
      # Rules and dashboards group by pinchpoint's own `service` label. Without
      # this, a target label of that name would turn it into `exported_service`.
      honorLabels: true
