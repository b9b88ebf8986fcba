# Copied from config/crd/runhub.dev_jobsetreports.yaml by make generate. DO NOT EDIT.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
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
