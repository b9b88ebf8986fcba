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
---
# Anyone may see whether a hub is at work, so that the command line can say when runs may be stale,
# and where to reach its history.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: runhub-lease-viewer
  namespace: runhub-system
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [runhub-hub]
  verbs: [get]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [runhub-hubs]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: runhub-lease-viewer
  namespace: runhub-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: runhub-lease-viewer}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
