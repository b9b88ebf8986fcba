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
            description: spec identifies the job that the report is about.
            properties:
              apiGroup:
                description: apiGroup is the job's API group.
                maxLength: 253
                type: string
              checkpointInterval:
                description: checkpointInterval is the value of the job's annotation
                  runhub.dev/checkpoint-interval.
                maxLength: 63
                type: string
              controlled:
                description: |-
                  controlled is true if the job has an origin, and another object on this cluster controls it, as a
                  TrainJob controls its JobSet.
                type: boolean
              createdAt:
                description: createdAt is the job's creationTimestamp.
                format: date-time
                type: string
              diagnostics:
                description: diagnostics says how the job wants its cloud runs to
                  appear in ML Diagnostics.
                properties:
                  displayName:
                    description: displayName is the name that ML Diagnostics shows.
                      The default is the job's name.
                    maxLength: 256
                    type: string
                  gcsPath:
                    description: gcsPath is where the workload writes its profiles.
                    maxLength: 1100
                    type: string
                  runGroup:
                    description: |-
                      runGroup is the group to which the job's cloud runs belong. It is fixed at the first attempt. The
                      default is the MLRun's name.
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
                description: |-
                  labels are the labels with which the job was submitted, if MultiKueue sent it. Only the first 64 in
                  order of key are kept.
                maxProperties: 64
                type: object
              name:
                description: name is the job's name.
                maxLength: 253
                type: string
              origin:
                description: |-
                  origin names the MultiKueue manager that sent the job, or sent its parent, such as a TrainJob. It is
                  empty if no manager did.
                maxLength: 63
                type: string
              originUID:
                description: originUID is the UID of the original job on the manager,
                  if MultiKueue has noted that on the copy.
                maxLength: 128
                type: string
              prebuiltWorkload:
                description: prebuiltWorkload names the Workload for which the job
                  was created.
                maxLength: 253
                type: string
              queue:
                description: |-
                  queue is the job's LocalQueue, if MultiKueue sent the job. Together with labels, checkpointInterval
                  and diagnostics, it lets a hub record a run for a job that it never saw on the manager.
                maxLength: 253
                type: string
              uid:
                description: |-
                  uid is the job's UID. For a kind that runhub follows only through its Workloads, such as Pod, it is
                  the UID of the Workload.
                maxLength: 128
                type: string
            required:
            - createdAt
            - name
            - uid
            type: object
          status:
            description: |-
              status is what happened to the job. It is not a subresource, so that the spoke can record a job that
              is already gone in a single write.
            properties:
              allocations:
                description: allocations are the pods and resources that this cluster
                  granted to the job.
                items:
                  description: |-
                    Allocation is a set of pods and resources that a cluster granted to a copy. Admissions that granted
                    the same share one Allocation.
                  properties:
                    admissions:
                      description: |-
                        admissions say when the cluster granted podSets. If the list is empty, no Workload is known, and
                        podSets are what the job asked for.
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
                              group names the replica that the Workload was for, if the job has one Workload for each replica, as a
                              LeaderWorkerSet does. A later admission replaces an earlier one of the same group. Admissions of
                              different groups add up.
                            maxLength: 63
                            type: string
                          until:
                            description: |-
                              until is when the Workload lost the admission. It is set only for kinds of job that Kueue does not
                              suspend.
                            format: date-time
                            type: string
                        required:
                        - from
                        type: object
                      maxItems: 256
                      type: array
                      x-kubernetes-list-type: atomic
                    podSets:
                      description: podSets are the pods and resources that each of
                        the admissions granted.
                      items:
                        description: PodSet is a number of pods that are alike.
                        properties:
                          accelerator:
                            description: accelerator is each pod's accelerator, if
                              it has any.
                            properties:
                              perPod:
                                description: perPod is how many of these accelerators
                                  each pod has.
                                format: int64
                                type: integer
                              resource:
                                description: resource is the resource's name, such
                                  as google.com/tpu.
                                maxLength: 317
                                type: string
                              slice:
                                description: slice is true if each of these accelerators
                                  is only a part of a device, or a share of a device's
                                  time.
                                type: boolean
                              type:
                                description: |-
                                  type is the accelerator's model according to the node labels that the pod requires, such as
                                  nvidia-h100-80gb. For a slice, it also names the part or share, usually after a slash.
                                maxLength: 253
                                type: string
                            required:
                            - perPod
                            - resource
                            type: object
                          claimed:
                            description: |-
                              claimed names the resources in requests that Kueue counted from DRA claims. It is set only in a
                              JobSetReport.
                            items:
                              description: ResourceName is the name identifying various
                                resources in a ResourceList.
                              type: string
                            maxItems: 32
                            type: array
                            x-kubernetes-list-type: atomic
                          flavors:
                            description: |-
                              flavors are the ResourceFlavors that Kueue assigned to the pod set. The accelerator's flavor comes
                              first.
                            items:
                              maxLength: 253
                              type: string
                            maxItems: 16
                            type: array
                            x-kubernetes-list-type: atomic
                          moreAccelerators:
                            description: moreAccelerators are each pod's other accelerators,
                              if it has several kinds.
                            items:
                              description: Accelerator is one pod's GPUs, TPU chips
                                or other accelerators of one resource.
                              properties:
                                perPod:
                                  description: perPod is how many of these accelerators
                                    each pod has.
                                  format: int64
                                  type: integer
                                resource:
                                  description: resource is the resource's name, such
                                    as google.com/tpu.
                                  maxLength: 317
                                  type: string
                                slice:
                                  description: slice is true if each of these accelerators
                                    is only a part of a device, or a share of a device's
                                    time.
                                  type: boolean
                                type:
                                  description: |-
                                    type is the accelerator's model according to the node labels that the pod requires, such as
                                    nvidia-h100-80gb. For a slice, it also names the part or share, usually after a slash.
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
                            description: name is Kueue's name for the pod set, such
                              as the name of a JobSet's replicated job.
                            maxLength: 63
                            type: string
                          nodeLabels:
                            additionalProperties:
                              type: string
                            description: |-
                              nodeLabels are the node labels that the pod template and the flavors require. They are set only in a
                              JobSetReport. The hub derives the accelerator's type from them.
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
                              requests are all the resources that each pod requests. A Dynamic Resource Allocation (DRA) claim whose
                              devices Kueue has not counted appears as resourceclaim/NAME.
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
                description: deletedAt is when the job was deleted.
                format: date-time
                type: string
              deletionUnseen:
                description: |-
                  deletionUnseen is true if the spoke missed the deletion, or heard of it late. The job may then have
                  been deleted before deletedAt, and may have had a result that the spoke did not see.
                type: boolean
              domains:
                description: |-
                  domains give the topology domain, such as a node pool, in which each Job with exclusive placement runs
                  or last ran. Only the first 100 Jobs by name are listed.
                items:
                  description: JobDomain is where one Job runs.
                  properties:
                    domain:
                      description: |-
                        domain is the value of the Job's topology label on the node of its leader, which is the pod of index
                        0.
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
                description: evictions are the latest 8 evictions of the job's Workloads
                  on this cluster, oldest first.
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
                description: firstFailure is the first pod that failed by itself,
                  and not because of an eviction or a lost node.
                properties:
                  at:
                    description: at is when the pod failed.
                    format: date-time
                    type: string
                  container:
                    description: container names the container that failed. It is
                      empty if the pod failed as a whole.
                    maxLength: 63
                    type: string
                  exitCode:
                    description: exitCode is that container's exit code.
                    format: int32
                    type: integer
                  pod:
                    description: pod is the pod's name.
                    maxLength: 253
                    type: string
                  reason:
                    description: reason is the kubelet's reason for the failure, such
                      as OOMKilled.
                    maxLength: 128
                    type: string
                required:
                - at
                - pod
                type: object
              interruptions:
                description: |-
                  interruptions are the latest 32 interruptions that the spoke saw on the job's pods and their nodes,
                  oldest first.
                items:
                  description: |-
                    Interruption is something that stopped or restarted an attempt. If several pods stopped, it describes
                    the one that stopped first.
                  properties:
                    at:
                      description: at is when the interruption began.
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
                      description: container names the container of that pod that
                        ended first.
                      maxLength: 63
                      type: string
                    evictedBy:
                      description: evictedBy is the worker whose Kueue evicted the
                        job. It is empty if the manager's Kueue evicted it.
                      maxLength: 256
                      type: string
                    exitCode:
                      description: exitCode is that container's exit code.
                      format: int32
                      type: integer
                    hint:
                      description: hint is the advice from the first matching entry
                        of causeRules in the hub's configuration.
                      maxLength: 256
                      type: string
                    id:
                      description: id identifies the interruption within its attempt.
                      maxLength: 63
                      type: string
                    lastAt:
                      description: lastAt is when the last repeat began.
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
                      description: pod names the pod that stopped first.
                      maxLength: 253
                      type: string
                    preemptor:
                      description: |-
                        preemptor is the job for which Kueue evicted this one. An MLRun names the preemptor only if it is in
                        the same namespace. The hub's API also names a preemptor in another namespace, to users who may read
                        the preemptor's run.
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
                          description: namespace is the job's namespace. It is empty
                            if that is also the namespace of the preempted run.
                          maxLength: 63
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    preemptorUID:
                      description: |-
                        preemptorUID is the UID of the preempting job on the manager. That job's MLRun has it in the label
                        runhub.dev/source-uid.
                      maxLength: 128
                      type: string
                    reason:
                      description: reason is the reason that the pod, Workload or
                        job itself gave, such as OOMKilled.
                      maxLength: 128
                      type: string
                    repeats:
                      description: |-
                        repeats is how many more times the same interruption happened, as in a crash loop. The pod and the
                        message are then those of the last repeat.
                      format: int32
                      type: integer
                    witness:
                      description: |-
                        witness says where the interruption was observed. It is Pod if a spoke saw it on a pod or its node,
                        Workload if Kueue evicted the job, or Job if only the job itself shows it.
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
                description: intervals divide the job's time by what it was doing
                  and how many pods it needed, oldest first.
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
                      description: from is when the interval began.
                      format: date-time
                      type: string
                    lastSeenAt:
                      description: |-
                        lastSeenAt is the earliest time at which the interval can have begun. It is set only if startUnseen is
                        true, and such a time is known.
                      format: date-time
                      type: string
                    observedVersion:
                      description: |-
                        observedVersion is the copy's resourceVersion when the interval was observed. It is used to put in
                        order the intervals that different observers recorded, such as the hub and a spoke.
                      maxLength: 128
                      type: string
                    pods:
                      description: |-
                        pods is how many pods of each pod set the copy needed in this interval. A stage of the job that has
                        not begun, or has finished, needs none. For a pod set that is not listed, the copy needed all the pods
                        that it was granted.
                      items:
                        description: PodCount is a number of pods of one pod set.
                        properties:
                          count:
                            description: count is the number of pods.
                            format: int64
                            type: integer
                          name:
                            description: name is the pod set's name.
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
                      description: restarts is how often the copy had restarted when
                        the interval began.
                      format: int32
                      type: integer
                    startUnseen:
                      description: |-
                        startUnseen is true if the change that began this interval may have been missed. The interval may then
                        have begun earlier than its from field says.
                      type: boolean
                  required:
                  - activity
                  - from
                  type: object
                maxItems: 128
                type: array
                x-kubernetes-list-type: atomic
              lastSeenAt:
                description: |-
                  lastSeenAt is the earliest time at which the job can have been deleted. It is set only if
                  deletionUnseen is true, and the spoke knows such a time.
                format: date-time
                type: string
              nodes:
                description: |-
                  nodes are the first 1,024 nodes on which the job had pods. They are listed only if MultiKueue sent the
                  job, or a TrainJob created it.
                items:
                  description: NodeUse is the time in which a job had pods on one
                    node.
                  properties:
                    from:
                      description: from is when the first of the job's pods was bound
                        to the node.
                      format: date-time
                      type: string
                    name:
                      description: name is the node's name.
                      maxLength: 253
                      type: string
                    until:
                      description: |-
                        until is when the spoke found the job running with no pod on the node. If it is absent, the job still
                        has the node, or kept it to the end.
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
                description: |-
                  problems are what is wrong with the job's pods now, or was wrong when the job ended. At most 10 are
                  listed, and violations of exclusive placement come first.
                items:
                  description: Problem is something that is wrong with a job's pods.
                    It names no object of another namespace.
                  properties:
                    job:
                      description: |-
                        job names the Job of a JobSet that has the problem. It is empty if the problem concerns the job as a
                        whole.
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
                description: readinessUnknown is true if nothing reports whether the
                  job's pods are ready.
                type: boolean
              readyAt:
                description: |-
                  readyAt is when all the pods that the job needed were first ready. If the spoke did not see that
                  happen, the pods may have been ready earlier.
                format: date-time
                type: string
              repairs:
                description: repairs are the latest 10 times that the spoke deleted
                  misplaced pods, oldest first.
                items:
                  description: Repair is one deletion of a Job's pods.
                  properties:
                    at:
                      description: at is when the spoke deleted the pods.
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
                      description: pods is how many pods the spoke deleted.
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
                description: restarts is how often the job's controller restarted
                  the job or, for a JobSet, one of its Jobs.
                format: int32
                type: integer
              result:
                description: result is the job's terminal condition, if it had one.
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
                  startedAt is when the job first had pods. If the spoke did not see that happen, it is when the job was
                  unsuspended.
                format: date-time
                type: string
              suspendChanges:
                description: suspendChanges are the latest 16 times that the job was
                  suspended or resumed, oldest first.
                items:
                  description: SuspendChange is one value of a job's Suspended condition.
                  properties:
                    at:
                      description: at is the condition's time.
                      format: date-time
                      type: string
                    generation:
                      description: |-
                        generation is the generation of the job's spec that caused this change. If it is more than one above
                        the previous entry's, the spoke may have missed changes in between.
                      format: int64
                      type: integer
                    suspended:
                      description: |-
                        suspended is true if the job was suspended. It is false if the job was resumed, or was created
                        unsuspended.
                      type: boolean
                  required:
                  - at
                  - generation
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              totals:
                description: totals count the placed Jobs, problems and repairs, including
                  those that do not fit in the lists.
                properties:
                  placedJobs:
                    description: placedJobs is the largest number of Jobs that have
                      had a domain at the same time.
                    format: int32
                    type: integer
                  problems:
                    description: problems is how many problems the job has.
                    format: int32
                    type: integer
                  repairs:
                    description: repairs is how many repairs the spoke has made to
                      the job.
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
