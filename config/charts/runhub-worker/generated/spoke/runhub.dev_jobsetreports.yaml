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
    - jsonPath: .spec.kind
      name: Kind
      type: string
    - jsonPath: .status.problems[0].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          JobSetReport is what the spoke saw of one job on this cluster: a JobSet, or a copy of any kind that
          MultiKueue sent. It is named after the job's UID, and outlives it. Only the spoke writes it.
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
              apiGroup:
                description: apiGroup is the job's API group.
                maxLength: 253
                type: string
              checkpointInterval:
                description: checkpointInterval is the value of its annotation runhub.dev/checkpoint-interval.
                maxLength: 63
                type: string
              controlled:
                description: controlled is true if another object on this cluster
                  made it, and passed on its origin.
                type: boolean
              createdAt:
                description: createdAt is the job's creationTimestamp.
                format: date-time
                type: string
              diagnostics:
                description: diagnostics is what it asks for in ML Diagnostics.
                properties:
                  displayName:
                    description: displayName is the name to show. The default is the
                      job's.
                    maxLength: 256
                    type: string
                  gcsPath:
                    description: gcsPath is where the workload writes its profiles.
                    maxLength: 1100
                    type: string
                  runGroup:
                    description: runGroup is the group of its runs, fixed at the first
                      attempt. The default is the MLRun's name.
                    maxLength: 256
                    type: string
                type: object
              kind:
                description: kind is the job's kind. Without it, the job is a JobSet.
                maxLength: 63
                type: string
              labels:
                additionalProperties:
                  type: string
                description: labels are the first 64 that such a job came with.
                maxProperties: 64
                type: object
              name:
                description: name is the job's name.
                maxLength: 253
                type: string
              origin:
                description: origin is the MultiKueue manager that sent it or its
                  parent, such as a TrainJob, if one did.
                maxLength: 63
                type: string
              originUID:
                description: originUID is the UID of its original, if MultiKueue has
                  noted that on the copy.
                maxLength: 128
                type: string
              prebuiltWorkload:
                description: prebuiltWorkload names the Workload that it was made
                  for.
                maxLength: 253
                type: string
              queue:
                description: |-
                  queue is the LocalQueue of a job that MultiKueue sent. With the fields below, it lets a hub
                  record a run whose original it never saw.
                maxLength: 253
                type: string
              uid:
                description: uid is the job's UID. For a kind that is known only by
                  its Workloads, it is the Workload's.
                maxLength: 128
                type: string
            required:
            - createdAt
            - name
            - uid
            type: object
          status:
            description: |-
              status is what became of it. It is no subresource, so that one write records a job that
              is gone already.
            properties:
              allocations:
                description: allocations are what this cluster gave it, likewise.
                items:
                  description: Allocation is what a cluster gave to a copy, once or
                    several times.
                  properties:
                    admissions:
                      description: admissions say when. If there are none, no Workload
                        is known, and podSets are what the job asked for.
                      items:
                        description: Admission is one admission of a Workload, on
                          the cluster where the copy runs.
                        properties:
                          from:
                            description: from is when the Workload was admitted.
                            format: date-time
                            type: string
                          group:
                            description: |-
                              group is the replica that the Workload was for, if the job has one Workload for each, as a
                              LeaderWorkerSet has. A later admission replaces an earlier one of its group, and groups add up.
                            maxLength: 63
                            type: string
                          until:
                            description: until is when it lost the admission. It is
                              kept only for kinds that Kueue does not suspend.
                            format: date-time
                            type: string
                        required:
                        - from
                        type: object
                      maxItems: 256
                      type: array
                      x-kubernetes-list-type: atomic
                    podSets:
                      description: podSets are what each of the admissions gave.
                      items:
                        description: PodSet is a number of pods that are alike.
                        properties:
                          accelerator:
                            description: accelerator is each pod's accelerator, if
                              it has any.
                            properties:
                              perPod:
                                description: perPod is how many each pod has.
                                format: int64
                                type: integer
                              resource:
                                description: resource is the resource's name, such
                                  as google.com/tpu.
                                maxLength: 317
                                type: string
                              slice:
                                description: slice is true if each is only a part
                                  of a device, or a share of its time.
                                type: boolean
                              type:
                                description: |-
                                  type is the model that the pod's node labels name, such as nvidia-h100-80gb. For a slice, a
                                  slash and the slice's size follow.
                                maxLength: 253
                                type: string
                            required:
                            - perPod
                            - resource
                            type: object
                          claimed:
                            description: claimed are those of its requests that Kueue
                              counted from DRA claims. Only a spoke's report has them.
                            items:
                              description: ResourceName is the name identifying various
                                resources in a ResourceList.
                              type: string
                            maxItems: 32
                            type: array
                            x-kubernetes-list-type: atomic
                          flavors:
                            description: flavors are the ResourceFlavors that it was
                              given, its accelerator's first.
                            items:
                              maxLength: 253
                              type: string
                            maxItems: 16
                            type: array
                            x-kubernetes-list-type: atomic
                          moreAccelerators:
                            description: moreAccelerators are the rest, for a pod
                              that has several kinds.
                            items:
                              description: Accelerator is one pod's GPUs, TPU chips
                                or other accelerators of one resource.
                              properties:
                                perPod:
                                  description: perPod is how many each pod has.
                                  format: int64
                                  type: integer
                                resource:
                                  description: resource is the resource's name, such
                                    as google.com/tpu.
                                  maxLength: 317
                                  type: string
                                slice:
                                  description: slice is true if each is only a part
                                    of a device, or a share of its time.
                                  type: boolean
                                type:
                                  description: |-
                                    type is the model that the pod's node labels name, such as nvidia-h100-80gb. For a slice, a
                                    slash and the slice's size follow.
                                  maxLength: 253
                                  type: string
                              required:
                              - perPod
                              - resource
                              type: object
                            maxItems: 32
                            type: array
                            x-kubernetes-list-type: atomic
                          name:
                            description: name is Kueue's name for it, such as that
                              of a JobSet's replicated job.
                            maxLength: 63
                            type: string
                          nodeLabels:
                            additionalProperties:
                              type: string
                            description: |-
                              nodeLabels are those that its template and its flavors demand. Only a spoke's report has them,
                              and the hub turns them into the accelerator's type.
                            maxProperties: 32
                            type: object
                          pods:
                            description: pods is how many of its pods run at once,
                              over all replicas.
                            format: int64
                            type: integer
                          requests:
                            additionalProperties:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            description: |-
                              requests are all the resources of each pod. A DRA claim whose devices Kueue has not counted
                              appears as resourceclaim/NAME.
                            type: object
                        required:
                        - name
                        - pods
                        type: object
                      maxItems: 18
                      type: array
                      x-kubernetes-list-type: atomic
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              deletedAt:
                description: deletedAt is when it was deleted.
                format: date-time
                type: string
              deletionUnseen:
                description: |-
                  deletionUnseen is true if the spoke missed the deletion, or heard of it late. deletedAt is then
                  only an upper bound, and there may have been a result.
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
              evictions:
                description: evictions are the latest 8 of its Workloads on this cluster,
                  oldest first.
                items:
                  description: Eviction is one value of a Workload's Evicted condition.
                  properties:
                    at:
                      description: at is the condition's time.
                      format: date-time
                      type: string
                    message:
                      description: message is the start of the condition's message.
                      maxLength: 512
                      type: string
                    reason:
                      description: reason is the condition's reason.
                      maxLength: 128
                      type: string
                  required:
                  - at
                  - reason
                  type: object
                maxItems: 8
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
              interruptions:
                description: interruptions are the latest 32 that its pods and their
                  nodes showed, oldest first.
                items:
                  description: |-
                    Interruption is something that stopped or restarted an attempt. However many pods it took with it,
                    it describes the one that went first.
                  properties:
                    at:
                      description: at is when it began.
                      format: date-time
                      type: string
                    cause:
                      description: |-
                        cause is ApplicationError, OutOfMemory, DeadlineExceeded, Preempted, Deactivated, QueueStopped,
                        PodsReadyTimeout, NodeLost, NodeShutdown, NodeDrained, NodePressure, HardwareFault, WorkerLost,
                        PlacementRepair, Deleted or Unknown. Later evidence can make it more exact.
                      maxLength: 63
                      type: string
                    container:
                      description: container is the one of that pod which ended first.
                      maxLength: 63
                      type: string
                    evictedBy:
                      description: evictedBy is the worker whose Kueue evicted the
                        job. It is empty if the manager's did.
                      maxLength: 256
                      type: string
                    exitCode:
                      description: exitCode is that container's.
                      format: int32
                      type: integer
                    hint:
                      description: hint is the advice of the first rule that matches.
                      maxLength: 256
                      type: string
                    id:
                      description: id tells it from the attempt's others.
                      maxLength: 63
                      type: string
                    lastAt:
                      description: lastAt is when the last of those began.
                      format: date-time
                      type: string
                    message:
                      description: message is the end of the container's termination
                        message, or else what Kubernetes or Kueue said.
                      maxLength: 512
                      type: string
                    node:
                      description: node is where the pod ran.
                      maxLength: 253
                      type: string
                    nodeProblem:
                      description: nodeProblem is what was wrong with that node at
                        the time.
                      maxLength: 256
                      type: string
                    pod:
                      description: pod is the one that went first.
                      maxLength: 253
                      type: string
                    preemptor:
                      description: |-
                        preemptor is the job that took its place. An MLRun names only one of its own namespace. The
                        hub's API names another to those who may read its run.
                      properties:
                        kind:
                          description: kind is the job's kind.
                          maxLength: 63
                          type: string
                        name:
                          description: name is the job's name.
                          maxLength: 253
                          type: string
                        namespace:
                          description: namespace is empty if it is the run's own.
                          maxLength: 63
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    preemptorUID:
                      description: preemptorUID is the UID of that job on the manager,
                        which its MLRun has as a label.
                      maxLength: 128
                      type: string
                    reason:
                      description: reason is the witness's own word for it, such as
                        OOMKilled.
                      maxLength: 128
                      type: string
                    repeats:
                      description: |-
                        repeats is how many more of the same followed it, as in a crash loop. The pod and the message are
                        then those of the last.
                      format: int32
                      type: integer
                    witness:
                      description: |-
                        witness is Pod if a spoke saw it on a pod or its node, Workload if Kueue evicted the job, or Job
                        if only the job itself shows it.
                      maxLength: 63
                      type: string
                  required:
                  - at
                  - cause
                  - id
                  - witness
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              intervals:
                description: intervals divide its time, as on an MLRun's attempt.
                items:
                  description: |-
                    Interval is a part of an attempt's time with one activity and one number of pods. It lasts until
                    the next one begins, or the attempt ends.
                  properties:
                    activity:
                      description: activity is Starting, Running or Recovering.
                      maxLength: 63
                      type: string
                    from:
                      description: from is when it began.
                      format: date-time
                      type: string
                    lastSeenAt:
                      description: lastSeenAt is the lower bound of a start that was
                        unseen, if there is one.
                      format: date-time
                      type: string
                    observedVersion:
                      description: observedVersion is the copy's resourceVersion,
                        by which two watchers' intervals are put in order.
                      maxLength: 128
                      type: string
                    pods:
                      description: |-
                        pods is how many pods of each pod set the copy needed. A stage that has not begun, or has
                        finished, needs none. A pod set that is not listed needed all that it was given.
                      items:
                        description: PodCount is a number of pods of one pod set.
                        properties:
                          count:
                            description: count is how many there are.
                            format: int64
                            type: integer
                          name:
                            description: name is the pod set's.
                            maxLength: 63
                            type: string
                        required:
                        - count
                        - name
                        type: object
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: atomic
                    restarts:
                      description: restarts is how often the copy had restarted by
                        then.
                      format: int32
                      type: integer
                    startUnseen:
                      description: |-
                        startUnseen is true if the changes that led to it may have been missed. from is then only an
                        upper bound.
                      type: boolean
                  required:
                  - activity
                  - from
                  type: object
                maxItems: 128
                type: array
                x-kubernetes-list-type: atomic
              lastSeenAt:
                description: lastSeenAt is the lower bound of a deletion that was
                  unseen, if the spoke has one.
                format: date-time
                type: string
              nodes:
                description: nodes are the first 1,024 on which a job that MultiKueue
                  sent had pods.
                items:
                  description: NodeUse is the time in which a job had pods on one
                    node.
                  properties:
                    from:
                      description: from is when the first of them was bound.
                      format: date-time
                      type: string
                    name:
                      description: name is the node's.
                      maxLength: 253
                      type: string
                    until:
                      description: until is when the last was found gone. Without
                        it, the job kept the node to its end.
                      format: date-time
                      type: string
                  required:
                  - from
                  - name
                  type: object
                maxItems: 1024
                type: array
                x-kubernetes-list-type: atomic
              problems:
                description: 'problems are what is wrong now, or was when the job
                  ended: the first 10, violations first.'
                items:
                  description: Problem is something that is wrong with a job's pods.
                    It names no object of another namespace.
                  properties:
                    job:
                      description: job is the name of one of a JobSet's Jobs. It is
                        empty for a problem of the whole.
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
              readinessUnknown:
                description: readinessUnknown is true if nothing reports whether its
                  pods are ready.
                type: boolean
              readyAt:
                description: |-
                  readyAt is when all the pods that it needed were first ready. If the spoke did not see that
                  happen, it is an upper bound.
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
                description: restarts is how often its controller restarted it or,
                  for a JobSet, one of its Jobs.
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
                  startedAt is when it first had pods. If the spoke did not see that happen, it is when
                  the job was unsuspended.
                format: date-time
                type: string
              suspendChanges:
                description: suspendChanges are the latest 16 times that it was suspended
                  or resumed, oldest first.
                items:
                  description: SuspendChange is one value of a job's Suspended condition.
                  properties:
                    at:
                      description: at is the condition's time.
                      format: date-time
                      type: string
                    generation:
                      description: |-
                        generation is that of the spec which it followed. If it is more than one above the last,
                        changes in between may have been missed.
                      format: int64
                      type: integer
                    suspended:
                      description: suspended is false if the job was resumed, or was
                        created that way.
                      type: boolean
                  required:
                  - at
                  - generation
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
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
