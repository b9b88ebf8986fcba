# On the manager the hub reads each kind of job, Kueue's objects, ClusterProfiles and namespaces, and writes
# only its own kinds, Events and its Lease.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: runhub-hub
rules:
- apiGroups: [jobset.x-k8s.io]
  resources: [jobsets]
  verbs: [get, list, watch]
- apiGroups: [trainer.kubeflow.org]
  resources: [trainjobs]
  verbs: [get, list, watch]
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
  resources: [workloads, resourceflavors, multikueueclusters]
  verbs: [list, watch]
- apiGroups: [multicluster.x-k8s.io]
  resources: [clusterprofiles]
  verbs: [get]
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list, watch]
- apiGroups: [runhub.dev]
  resources: [mlruns, workerclusters]
  verbs: [get, list, watch, create, delete]
- apiGroups: [runhub.dev]
  resources: [mlruns]
  verbs: [patch] # For export's finalizer.
- apiGroups: [runhub.dev]
  resources: [mlruns/status, workerclusters/status]
  verbs: [patch]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: runhub-hub
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: runhub-hub}
subjects:
- {kind: ServiceAccount, name: runhub-hub, namespace: runhub-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: runhub-hub-lease
  namespace: runhub-system
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create] # RBAC cannot limit a create to a name.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [runhub-hub]
  verbs: [get, update]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: runhub-hub-lease
  namespace: runhub-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: runhub-hub-lease}
subjects:
- {kind: ServiceAccount, name: runhub-hub, namespace: runhub-system}
