# KEDA sets the number of these (scaling.yaml).
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rowmill-worker
spec:
  selector:
    matchLabels: { app: rowmill, component: worker }
  template:
    metadata:
      labels: { app: rowmill, component: worker }
    spec:
      # --drain, and time to hand records back and send the last spans.
      terminationGracePeriodSeconds: 40
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: rowmill
          args: [worker, --queues, enrich, --drain, "30", --metrics-port, "9464", --metrics-host, 0.0.0.0]
          envFrom: [{ secretRef: { name: rowmill } }]
          ports: [{ name: http, containerPort: 9464 }]
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 9
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
---
# Only a sample is judged, so one is enough.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rowmill-eval-worker
spec:
  replicas: 1
  selector:
    matchLabels: { app: rowmill, component: eval-worker }
  template:
    metadata:
      labels: { app: rowmill, component: eval-worker }
    spec:
      # --drain, and time to hand records back and send the last spans.
      terminationGracePeriodSeconds: 40
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: rowmill
          args: [worker, --queues, eval, --drain, "30", --metrics-port, "9464", --metrics-host, 0.0.0.0]
          envFrom: [{ secretRef: { name: rowmill } }]
          ports: [{ name: http, containerPort: 9464 }]
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 9
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
