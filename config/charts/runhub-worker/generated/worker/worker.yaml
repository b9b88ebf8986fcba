# Copied from config/rbac/worker.yaml by make generate. DO NOT EDIT.
# On a worker the hub only reads. Jobs of each kind are the copies, Workloads and flavors say what a
# copy was given, kube-system's UID tells this cluster from any other, and the rest is what a spoke writes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: runhub-hub-reader
rules:
- apiGroups: [jobset.x-k8s.io]
  resources: [jobsets]
  verbs: [get, list, watch]
- apiGroups: [trainer.kubeflow.org]
  resources: [trainjobs]
  verbs: [list, watch]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [list, watch]
- apiGroups: [kubeflow.org]
  resources: [pytorchjobs, tfjobs, xgboostjobs, paddlejobs, jaxjobs, mpijobs]
  verbs: [list, watch]
- apiGroups: [ray.io]
  resources: [rayjobs, rayclusters]
  verbs: [list, watch]
- apiGroups: [workload.codeflare.dev]
  resources: [appwrappers]
  verbs: [list, watch]
- apiGroups: [leaderworkerset.x-k8s.io]
  resources: [leaderworkersets]
  verbs: [list, watch]
- apiGroups: [kueue.x-k8s.io]
  resources: [workloads, resourceflavors]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [namespaces]
  resourceNames: [kube-system]
  verbs: [get]
- apiGroups: [runhub.dev]
  resources: [jobsetreports, spokestatuses]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: runhub-hub-reader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: runhub-hub-reader}
subjects:
- {kind: ServiceAccount, name: runhub-hub, namespace: runhub-system}
