# Copied from config/rbac/manager.yaml by make generate. DO NOT EDIT.
# On the manager the hub reads each kind of job, Kueue's objects, ClusterProfiles and namespaces, and writes
# only its own kinds, Events, its Lease and its address.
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
# The manager says who a reader of the history is, and what they may see.
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [extension-apiserver-authentication]
  verbs: [get]
# A job's submitter is trusted only while the policy that stamps it is bound.
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingadmissionpolicies, mutatingadmissionpolicybindings]
  verbs: [list, watch]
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
  resources: [configmaps]
  resourceNames: [runhub-hubs, runhub-notifications]
  verbs: [get, update]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [runhub-sessions]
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
---
# Each hub publishes its address and its CA here. Commands send their users' credentials there, so
# nobody but hubs and administrators may write it.
apiVersion: v1
kind: ConfigMap
metadata:
  name: runhub-hubs
  namespace: runhub-system
---
# Since when each destination has been told of runs, and of which nodes it has been.
apiVersion: v1
kind: ConfigMap
metadata:
  name: runhub-notifications
  namespace: runhub-system
---
# The hubs keep the key of the page's sessions here. Whoever reads it can open the page as any user.
apiVersion: v1
kind: Secret
metadata:
  name: runhub-sessions
  namespace: runhub-system
