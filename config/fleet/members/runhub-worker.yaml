# Rendered from config/charts/runhub-worker by make generate. Fill in the capitals in a copy.
apiVersion: v1
kind: Namespace
metadata:
  name: runhub-system
  annotations:
    client.lifecycle.config.k8s.io/deletion: detach
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/part-of: runhub
  name: runhub-hub
  namespace: runhub-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/part-of: runhub
  name: runhub-spoke
  namespace: runhub-system
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    client.lifecycle.config.k8s.io/deletion: detach
    controller-gen.kubebuilder.io/version: v0.21.0
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/part-of: runhub
  name: jobsetreports.runhub.dev
spec:
  group: runhub.dev
  names:
    categories:
    - runhub
    kind: JobSetReport
    listKind: JobSetReportList
    plural: jobsetreports
    singular: jobsetreport
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.name
      name: JobSet
      type: string
    - jsonPath: .status.result.phase
      name: Result
      type: string
    - jsonPath: .status.problems[0].reason
      name: Problem
      type: string
    - jsonPath: .status.totals.repairs
      name: Repairs
      type: integer
    - jsonPath: .spec.createdAt
      name: Age
      type: date
    - jsonPath: .status.problems[0].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          JobSetReport is what the spoke saw of one JobSet on this cluster. It is named after the JobSet's
          UID, and outlives it. Only the spoke writes it.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: spec identifies the JobSet.
            properties:
              createdAt:
                description: createdAt is the JobSet's creationTimestamp.
                format: date-time
                type: string
              name:
                description: name is the JobSet's name.
                maxLength: 253
                type: string
              origin:
                description: origin is the MultiKueue manager that sent it or its
                  parent, such as a TrainJob, if one did.
                maxLength: 63
                type: string
              prebuiltWorkload:
                description: prebuiltWorkload names the Workload that it was made
                  for.
                maxLength: 253
                type: string
              uid:
                description: uid is the JobSet's UID.
                maxLength: 128
                type: string
            required:
            - createdAt
            - name
            - uid
            type: object
          status:
            description: |-
              status is what became of it. It is no subresource, so that one write records a JobSet that
              is gone already.
            properties:
              deletedAt:
                description: deletedAt is when it was deleted.
                format: date-time
                type: string
              deletionUnseen:
                description: |-
                  deletionUnseen is true if the spoke missed the deletion. deletedAt is then only an upper
                  bound, and there may have been a result.
                type: boolean
              domains:
                description: 'domains say where the Jobs with exclusive placement
                  run, or last ran: the first 100 by name.'
                items:
                  description: JobDomain is where one Job runs.
                  properties:
                    domain:
                      description: domain is the value of its topology label on its
                        leader's node.
                      maxLength: 63
                      type: string
                    job:
                      description: job is the Job's name.
                      maxLength: 253
                      type: string
                  required:
                  - domain
                  - job
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              firstFailure:
                description: firstFailure is the first pod that failed by itself.
                properties:
                  at:
                    description: at is when it failed.
                    format: date-time
                    type: string
                  container:
                    description: container is the one that failed. It is empty if
                      the pod failed as a whole.
                    maxLength: 63
                    type: string
                  exitCode:
                    description: exitCode is that container's.
                    format: int32
                    type: integer
                  pod:
                    description: pod is the pod's name.
                    maxLength: 253
                    type: string
                  reason:
                    description: reason is the kubelet's word for it, such as OOMKilled.
                    maxLength: 128
                    type: string
                required:
                - at
                - pod
                type: object
              problems:
                description: 'problems are what is wrong now, or was when the JobSet
                  ended: the first 10, violations first.'
                items:
                  description: Problem is something that is wrong with one Job. It
                    names no object of another namespace.
                  properties:
                    job:
                      description: job is the Job's name.
                      maxLength: 253
                      type: string
                    message:
                      description: message gives the cause and the fix.
                      maxLength: 768
                      type: string
                    reason:
                      description: reason is one word on what is wrong.
                      maxLength: 63
                      type: string
                  required:
                  - job
                  - message
                  - reason
                  type: object
                maxItems: 10
                type: array
                x-kubernetes-list-type: atomic
              readyAt:
                description: readyAt is when the spoke first saw a ready Job.
                format: date-time
                type: string
              repairs:
                description: repairs are the latest 10, oldest first.
                items:
                  description: Repair is one deletion of a Job's pods.
                  properties:
                    at:
                      description: at is when.
                      format: date-time
                      type: string
                    job:
                      description: job is the Job's name.
                      maxLength: 253
                      type: string
                    kind:
                      description: kind is UnboundFollowers, BoundFollowers or SharedDomain.
                      maxLength: 63
                      type: string
                    pods:
                      description: pods is how many were deleted.
                      format: int32
                      type: integer
                  required:
                  - at
                  - job
                  - kind
                  - pods
                  type: object
                maxItems: 10
                type: array
                x-kubernetes-list-type: atomic
              restarts:
                description: restarts is how often the JobSet controller restarted
                  it.
                format: int32
                type: integer
              result:
                description: result is its terminal condition, if it had one.
                properties:
                  at:
                    description: at is the condition's time.
                    format: date-time
                    type: string
                  message:
                    description: message is the start of the condition's message.
                    maxLength: 512
                    type: string
                  phase:
                    description: phase is Succeeded or Failed.
                    maxLength: 63
                    type: string
                  reason:
                    description: reason is the condition's reason.
                    maxLength: 128
                    type: string
                required:
                - at
                - phase
                type: object
              startedAt:
                description: |-
                  startedAt is when it first had an active Job. If the spoke did not see that happen, it is when
                  the JobSet was unsuspended.
                format: date-time
                type: string
              totals:
                description: totals count what the lists may leave out.
                properties:
                  placedJobs:
                    description: placedJobs is how many Jobs have had a domain at
                      once.
                    format: int32
                    type: integer
                  problems:
                    description: problems is how many there are.
                    format: int32
                    type: integer
                  repairs:
                    description: repairs is how many there have been.
                    format: int32
                    type: integer
                type: object
            type: object
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.name
    served: true
    storage: true
    subresources: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    client.lifecycle.config.k8s.io/deletion: detach
    controller-gen.kubebuilder.io/version: v0.21.0
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/part-of: runhub
  name: spokestatuses.runhub.dev
spec:
  group: runhub.dev
  names:
    categories:
    - runhub
    kind: SpokeStatus
    listKind: SpokeStatusList
    plural: spokestatuses
    singular: spokestatus
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .version
      name: Version
      type: string
    - jsonPath: .repair
      name: Repair
      type: string
    - jsonPath: .validUntil
      name: Valid until
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          SpokeStatus tells a hub that a spoke is at work on this cluster. The spoke keeps one in its own
          namespace, and nobody else writes it.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          repair:
            description: repair is the value of its --repair flag.
            maxLength: 63
            type: string
          validUntil:
            description: validUntil is when to take the spoke for gone, unless it
              has moved this on.
            format: date-time
            type: string
          version:
            description: version is the spoke's.
            maxLength: 128
            type: string
        required:
        - repair
        - validUntil
        - version
        type: object
    served: true
    storage: true
    subresources: {}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/part-of: runhub
  name: runhub-hub-reader
rules:
- apiGroups:
  - jobset.x-k8s.io
  resources:
  - jobsets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - trainer.kubeflow.org
  resources:
  - trainjobs
  verbs:
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - workloads
  verbs:
  - list
  - watch
- apiGroups:
  - runhub.dev
  resources:
  - jobsetreports
  - spokestatuses
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/part-of: runhub
  name: runhub-spoke
rules:
- apiGroups:
  - jobset.x-k8s.io
  resources:
  - jobsets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - trainer.kubeflow.org
  resources:
  - trainjobs
  verbs:
  - get
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - nodes
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - get
  - list
  - watch
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - pods/status
  verbs:
  - patch
- apiGroups:
  - runhub.dev
  resources:
  - jobsetreports
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/part-of: runhub
    rbac.authorization.k8s.io/aggregate-to-view: "true"
  name: runhub-report-viewer
rules:
- apiGroups:
  - runhub.dev
  resources:
  - jobsetreports
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/part-of: runhub
  name: runhub-hub-reader
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: runhub-hub-reader
subjects:
- kind: ServiceAccount
  name: runhub-hub
  namespace: runhub-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/part-of: runhub
    runhub.dev/subjects: "true"
  name: runhub-hub-reader-subjects
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: runhub-hub-reader
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: runhub-hub@PROJECT.iam.gserviceaccount.com
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/part-of: runhub
  name: runhub-spoke
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: runhub-spoke
subjects:
- kind: ServiceAccount
  name: runhub-spoke
  namespace: runhub-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/part-of: runhub
  name: runhub-spoke
  namespace: runhub-system
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - runhub-spoke
  resources:
  - leases
  verbs:
  - get
  - update
- apiGroups:
  - runhub.dev
  resources:
  - spokestatuses
  verbs:
  - create
  - patch
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/part-of: runhub
  name: runhub-spoke
  namespace: runhub-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: runhub-spoke
subjects:
- kind: ServiceAccount
  name: runhub-spoke
  namespace: runhub-system
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/name: runhub-spoke
    app.kubernetes.io/part-of: runhub
  name: runhub-spoke
  namespace: runhub-system
spec:
  clusterIP: None
  ports:
  - name: metrics
    port: 8080
    targetPort: metrics
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: runhub-spoke
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/name: runhub-spoke
    app.kubernetes.io/part-of: runhub
  name: runhub-spoke
  namespace: runhub-system
spec:
  minReadySeconds: 30
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: runhub-spoke
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: runhub-spoke
        app.kubernetes.io/part-of: runhub
    spec:
      containers:
      - args:
        - --namespace=runhub-system
        - --repair=report
        - --metrics-bind-address=:8080
        - --health-probe-bind-address=:8081
        image: REGISTRY/runhub-spoke:VERSION
        livenessProbe:
          httpGet:
            path: /healthz
            port: health
          timeoutSeconds: 5
        name: runhub-spoke
        ports:
        - containerPort: 8080
          name: metrics
        - containerPort: 8081
          name: health
        readinessProbe:
          httpGet:
            path: /readyz
            port: health
          timeoutSeconds: 5
        resources:
          requests:
            cpu: 100m
            memory: 256Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        startupProbe:
          failureThreshold: 60
          httpGet:
            path: /healthz
            port: health
          periodSeconds: 5
        terminationMessagePolicy: FallbackToLogsOnError
      securityContext:
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: runhub-spoke
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/name: runhub-spoke
        matchLabelKeys:
        - pod-template-hash
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      - labelSelector:
          matchLabels:
            app.kubernetes.io/name: runhub-spoke
        matchLabelKeys:
        - pod-template-hash
        maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: ScheduleAnyway
