# These rules join the ClusterRole runhub-hub-reader unless the relay of logs is turned off.
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list]
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
