# Needs the secret "rowmill" (see docs/operations.md), KEDA and the Prometheus operator.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: rowmill
resources: [server.yaml, workers.yaml, scaling.yaml, monitoring.yaml]
images:
  # Point this at the image that you built and pushed.
  - { name: rowmill, newName: rowmill, newTag: 0.2.0 }
