# Copied from config/rbac/spoke-tails.yaml by make generate. DO NOT EDIT.
# These rules join the ClusterRole runhub-spoke unless log tails are turned off.
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
- apiGroups: [runhub.dev]
  resources: [logtails]
  verbs: [list, create, delete]
