# Copied from config/rbac/tenant.yaml by make generate. DO NOT EDIT.
# Whoever has view, edit or admin in a namespace can read its MLRuns. None of them can write one.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: runhub-viewer
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups: [runhub.dev]
  resources: [mlruns]
  verbs: [get, list, watch]
---
# WorkerClusters are cluster-scoped, and name projects and addresses. Bind this role to those who
# may see them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: runhub-fleet-viewer
rules:
- apiGroups: [runhub.dev]
  resources: [workerclusters]
  verbs: [get, list, watch]
