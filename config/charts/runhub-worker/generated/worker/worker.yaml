# Copied from config/rbac/worker.yaml by make generate. DO NOT EDIT.
# On a worker the hub only reads. All but JobSets are optional: TrainJobs tie their JobSets to a run,
# Workloads say why a worker has not admitted a job, and the rest is what a spoke writes.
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
- apiGroups: [kueue.x-k8s.io]
  resources: [workloads]
  verbs: [list, watch]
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
