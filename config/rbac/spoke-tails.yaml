# These rules join the ClusterRole runhub-spoke unless log tails are turned off.
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
- apiGroups: [runhub.dev]
  resources: [logtails]
  verbs: [list, create, delete]
