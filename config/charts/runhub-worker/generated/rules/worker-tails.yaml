# Copied from config/rbac/worker-tails.yaml by make generate. DO NOT EDIT.
# These rules join the ClusterRole runhub-hub-reader unless log tails are turned off.
- apiGroups: [runhub.dev]
  resources: [logtails]
  verbs: [get, list, watch]
