apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: rowmill
spec:
  selector:
    matchLabels: { app: rowmill }
  podMetricsEndpoints:
    - port: http
      interval: 15s
      authorization:
        credentials: { name: rowmill, key: ROWMILL_TOKEN }
