---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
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
          kinds:
            description: |-
              kinds has, for each kind of job, since when the spoke has watched it without a break. A spoke
              that leaves this out reports only JobSets, and vouches for none.
            items:
              description: WatchedKind is a kind of which the spoke would report a
                copy.
              properties:
                kind:
                  description: kind is the kind's name. Workload stands for all that
                    are known only by their Workloads.
                  maxLength: 63
                  type: string
                since:
                  description: since is since when.
                  format: date-time
                  type: string
              required:
              - kind
              - since
              type: object
            maxItems: 64
            type: array
            x-kubernetes-list-type: atomic
          kindsValidUntil:
            description: |-
              kindsValidUntil is validUntil as of the write that set kinds. An earlier release that takes over
              renews only validUntil.
            format: date-time
            type: string
          metadata:
            type: object
          repair:
            description: repair is the value of its --repair flag.
            maxLength: 63
            type: string
          reportRetention:
            description: |-
              reportRetention is the value of its --report-retention flag. With kinds, it tells
              when the lack of a report proves that there was no copy.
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
