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
              kinds lists the kinds of job that the spoke watches, and since when it has watched each without a
              break. If kinds is absent, the spoke reports only JobSets, and a hub cannot assume that it has
              reported all of them.
            items:
              description: WatchedKind is a kind of job whose copies the spoke watches
                and reports.
              properties:
                kind:
                  description: |-
                    kind is the kind's name. Workload stands for all the kinds that runhub follows only through their
                    Workloads, such as Pod.
                  maxLength: 63
                  type: string
                since:
                  description: since is when the spoke began to watch the kind without
                    a break.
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
              kindsValidUntil is the value that validUntil had when kinds was last written. A hub trusts kinds only
              if the two are equal, because a spoke of an earlier release that takes over renews only validUntil.
            format: date-time
            type: string
          metadata:
            type: object
          repair:
            description: repair is the value of the spoke's --repair flag.
            maxLength: 63
            type: string
          reportRetention:
            description: |-
              reportRetention is the value of the spoke's --report-retention flag. A hub uses it together with kinds
              to decide whether a missing report proves that there was no copy.
            type: string
          validUntil:
            description: |-
              validUntil is when this status expires. A running spoke keeps extending it, so after this time a hub
              treats the spoke as not running.
            format: date-time
            type: string
          version:
            description: version is the spoke's version.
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
