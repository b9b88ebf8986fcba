---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: workerclusters.runhub.dev
spec:
  group: runhub.dev
  names:
    categories:
    - runhub
    kind: WorkerCluster
    listKind: WorkerClusterList
    plural: workerclusters
    singular: workercluster
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Connected")].status
      name: Connected
      type: string
    - jsonPath: .status.conditions[?(@.type=="Connected")].reason
      name: Reason
      type: string
    - jsonPath: .status.identity.project
      name: Project
      type: string
    - jsonPath: .status.identity.location
      name: Location
      type: string
    - jsonPath: .status.identity.name
      name: Cluster
      type: string
    - jsonPath: .status.spoke.version
      name: Spoke
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.route
      name: Route
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Connected")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          WorkerCluster is the hub's view of the MultiKueueCluster of the same name. While it is not
          connected, the MLRuns on that worker may be stale. Only the hub writes it.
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
          status:
            default: {}
            description: status is what the hub knows of the worker.
            properties:
              clusterProfile:
                description: |-
                  clusterProfile names the ClusterProfile that the MultiKueueCluster refers to. It lets the hub go on
                  following attempts after the MultiKueueCluster is deleted.
                maxLength: 256
                type: string
              clusterUID:
                description: |-
                  clusterUID identifies the cluster that the hub last accepted as this worker, by the UID of its
                  kube-system namespace. The hub refuses any other worker that leads to the same cluster.
                maxLength: 128
                type: string
              conditions:
                description: conditions are Connected, Identified and SpokePresent.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              identity:
                description: identity is the worker's name in Google Cloud. Without
                  one, its attempts have no run ID.
                properties:
                  location:
                    description: location is the cluster's region or zone.
                    maxLength: 63
                    type: string
                  name:
                    description: name is the cluster's own name, which may differ
                      from its MultiKueueCluster's.
                    maxLength: 63
                    type: string
                  project:
                    description: project is the ID of the cluster's project.
                    maxLength: 128
                    type: string
                required:
                - location
                - name
                - project
                type: object
              kueueSecret:
                description: |-
                  kueueSecret names the Secret that the MultiKueueCluster refers to. It lets the hub go on
                  following attempts after the MultiKueueCluster is deleted.
                maxLength: 256
                type: string
              removed:
                description: |-
                  removed is true if the MultiKueueCluster has been deleted, and the hub keeps this WorkerCluster only
                  to follow the worker's unfinished copies.
                type: boolean
              route:
                description: |-
                  route is how the hub reaches the worker: Config, DNSEndpoint, PublicIP, PrivateIP,
                  ConnectGateway, ClusterProfile or KueueSecret.
                maxLength: 63
                type: string
              spoke:
                description: |-
                  spoke describes the spoke that runs on the worker, or that last ran there. The SpokePresent condition
                  says whether it is still running.
                properties:
                  repair:
                    description: 'repair is the value of the spoke''s --repair flag:
                      safe or report.'
                    maxLength: 63
                    type: string
                  version:
                    description: version is the spoke's version.
                    maxLength: 128
                    type: string
                type: object
              unwatchedKinds:
                description: unwatchedKinds are the kinds that the worker serves,
                  but that the hub cannot watch there.
                items:
                  description: UnwatchedKind is a kind that a cluster serves, and
                    that the hub does not watch there.
                  properties:
                    kind:
                      description: kind is the kind's name, such as RayJob.
                      maxLength: 63
                      type: string
                    onWorker:
                      description: |-
                        onWorker is true if the kind is unwatched on a worker, and not on the manager. It is set only in the
                        list on the hub's Lease.
                      type: boolean
                    reason:
                      description: reason is Excluded, Forbidden, Unsupported or Failing.
                      maxLength: 63
                      type: string
                    since:
                      description: since is when the hub last watched the kind. It
                        is empty if this hub never did.
                      format: date-time
                      type: string
                  required:
                  - kind
                  - reason
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
            type: object
        type: object
    selectableFields:
    - jsonPath: .status.identity.project
    - jsonPath: .status.identity.location
    served: true
    storage: true
    subresources:
      status: {}
