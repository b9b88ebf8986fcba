# Copied from config/rbac/spoke-repair.yaml by make generate. DO NOT EDIT.
# These rules join the ClusterRole runhub-spoke only where the spoke may repair. They have no role of
# their own, so that applying the manifests without them takes them away, whichever tool applies them.
- apiGroups: [""]
  resources: [pods]
  verbs: [patch, delete]
- apiGroups: [""]
  resources: [pods/status]
  verbs: [patch]
