# Copied from config/admission/submitter.yaml by make generate. DO NOT EDIT.
# Stamps the requesting user on each new job, and keeps anybody from changing that later. It belongs on
# the manager only: on a worker it would name Kueue. Before Kubernetes 1.36 the version is v1beta1.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: runhub-submitter
spec:
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  matchConstraints:
    resourceRules:
    # An update of a built-in kind's status can change its annotations too.
    - {apiGroups: [batch], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [jobs, jobs/status]}
    - {apiGroups: [jobset.x-k8s.io], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [jobsets]}
    - {apiGroups: [trainer.kubeflow.org], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [trainjobs]}
    - {apiGroups: [kubeflow.org], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [pytorchjobs, tfjobs, xgboostjobs, paddlejobs, jaxjobs, mpijobs]}
    - {apiGroups: [ray.io], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [rayjobs, rayclusters]}
    - {apiGroups: [workload.codeflare.dev], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [appwrappers]}
    - {apiGroups: [leaderworkerset.x-k8s.io], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [leaderworkersets]}
  matchConditions:
  - name: is-new-or-restamped
    expression: >-
      oldObject == null ||
      object.metadata.?annotations[?'runhub.dev/submitted-by'].orValue('') != oldObject.metadata.?annotations[?'runhub.dev/submitted-by'].orValue('')
  variables:
  - name: user
    expression: "oldObject == null ? request.userInfo.username : oldObject.metadata.?annotations[?'runhub.dev/submitted-by'].orValue('')"
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        has(object.metadata.annotations) ?
        [JSONPatch{op: 'add', path: '/metadata/annotations/runhub.dev~1submitted-by', value: variables.user}] :
        [JSONPatch{op: 'add', path: '/metadata/annotations', value: {'runhub.dev/submitted-by': variables.user}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: runhub-submitter
spec:
  policyName: runhub-submitter
