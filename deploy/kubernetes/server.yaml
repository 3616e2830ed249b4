# One server, since the store is a SQLite file. Its volume must be a block device, not a network file system.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: rowmill-server
spec:
  serviceName: rowmill
  replicas: 1
  selector:
    matchLabels: { app: rowmill, component: server }
  template:
    metadata:
      labels: { app: rowmill, component: server }
    spec:
      # --drain, and time to hand records back and send the last spans.
      terminationGracePeriodSeconds: 40
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: server
          image: rowmill
          args: [serve, /app/pipelines, --host, 0.0.0.0, --drain, "30"]
          env: [{ name: ROWMILL_ALLOWED_HOSTS, value: "rowmill,rowmill.rowmill.svc,rowmill.rowmill.svc.cluster.local" }]
          volumeMounts: [{ name: state, mountPath: /data }]
          envFrom: [{ secretRef: { name: rowmill } }]
          ports: [{ name: http, containerPort: 4000 }]
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 9
          resources:
            requests: { cpu: 500m, memory: 512Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
  volumeClaimTemplates:
    - metadata: { name: state }
      spec:
        accessModes: [ReadWriteOnce]
        resources: { requests: { storage: 20Gi } }
---
apiVersion: v1
kind: Service
metadata:
  name: rowmill
spec:
  selector: { app: rowmill, component: server }
  ports: [{ name: http, port: 4000, targetPort: http }]
