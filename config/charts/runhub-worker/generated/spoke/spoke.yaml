# Copied from config/rbac/spoke.yaml by make generate. DO NOT EDIT.
# The spoke reads each kind of job, Workloads, flavors, pods and nodes, and writes its own kinds.
# spoke-repair.yaml has what a repair needs, and spoke-tails.yaml what log tails do.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: runhub-spoke
  namespace: runhub-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: runhub-spoke
rules:
- apiGroups: [jobset.x-k8s.io]
  resources: [jobsets]
  verbs: [get, list, watch]
- apiGroups: [trainer.kubeflow.org]
  resources: [trainjobs]
  verbs: [get] # For the origin of their JobSets.
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get, list, watch]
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
  resources: [nodes]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [events]
  verbs: [list] # Only an Event says why a controller could not create a Job or a pod.
- apiGroups: [runhub.dev]
  resources: [jobsetreports]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: runhub-spoke
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: runhub-spoke}
subjects:
- {kind: ServiceAccount, name: runhub-spoke, namespace: runhub-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: runhub-spoke
  namespace: runhub-system
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create] # RBAC cannot limit a create to a name.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [runhub-spoke]
  verbs: [get, update]
- apiGroups: [runhub.dev]
  resources: [spokestatuses]
  verbs: [create, patch]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: runhub-spoke
  namespace: runhub-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: runhub-spoke}
subjects:
- {kind: ServiceAccount, name: runhub-spoke, namespace: runhub-system}
---
# Whoever has view, edit or admin in a namespace can read its reports. None of them can write one.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: runhub-report-viewer
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups: [runhub.dev]
  resources: [jobsetreports]
  verbs: [get, list, watch]
