---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: logtails.runhub.dev
spec:
  group: runhub.dev
  names:
    kind: LogTail
    listKind: LogTailList
    plural: logtails
    singular: logtail
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .copy.namespace
      name: Namespace
      type: string
    - jsonPath: .tail.pod
      name: Pod
      type: string
    - jsonPath: .tail.occasion
      name: Occasion
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          LogTail holds the end of one container's log, so that a hub can store it in the history. It is
          cluster-scoped, so no role in a namespace can read or forge one. Only the spoke writes it.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          copy:
            description: copy is the job that the pod belonged to.
            properties:
              apiGroup:
                description: apiGroup is the job's API group.
                maxLength: 253
                type: string
              kind:
                description: kind is the job's kind.
                maxLength: 63
                type: string
              name:
                description: name is the job's name.
                maxLength: 253
                type: string
              namespace:
                description: namespace is the job's namespace.
                maxLength: 63
                type: string
              uid:
                description: uid is the job's UID.
                maxLength: 128
                type: string
            required:
            - kind
            - name
            - namespace
            - uid
            type: object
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
          tail:
            description: tail holds the last lines of the log, and says which container
              wrote them.
            properties:
              at:
                description: at is when the container ended, or was told to stop.
                format: date-time
                type: string
              container:
                description: container is the container's name.
                maxLength: 63
                type: string
              interruption:
                description: interruption is the id of the interruption that the container's
                  failure belongs to.
                maxLength: 63
                type: string
              missed:
                description: missed says why the log could not be read, if it could
                  not.
                maxLength: 512
                type: string
              occasion:
                description: 'occasion is why the spoke kept the tail: Failed, Succeeded
                  or Stopped.'
                maxLength: 63
                type: string
              pod:
                description: pod is the pod's name.
                maxLength: 253
                type: string
              text:
                description: text is the last 200 lines, or the last 16 KiB if that
                  is less.
                maxLength: 16384
                type: string
            required:
            - at
            - container
            - occasion
            - pod
            type: object
        required:
        - copy
        - tail
        type: object
    served: true
    storage: true
    subresources: {}
