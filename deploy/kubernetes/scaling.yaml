# The queue's real depth is the records that the running runs have left. Redis holds only a window of them, two waiting
# jobs for each busy worker, so scaling on its length would follow the number of workers and not the work.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: rowmill-worker
spec:
  scaleTargetRef: { name: rowmill-worker }
  # With none, the server would start a worker of its own for each run.
  minReplicaCount: 1
  # Rate limits are shared, so workers beyond what your quota can feed only wait.
  maxReplicaCount: 10
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus-operated.monitoring.svc:9090
        query: sum(rowmill_records_pending)
        threshold: "2000"
