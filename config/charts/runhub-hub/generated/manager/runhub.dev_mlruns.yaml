# Copied from config/crd/runhub.dev_mlruns.yaml by make generate. DO NOT EDIT.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: mlruns.runhub.dev
spec:
  group: runhub.dev
  names:
    categories:
    - runhub
    kind: MLRun
    listKind: MLRunList
    plural: mlruns
    singular: mlrun
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.source.name
      name: JobSet
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.cluster
      name: Cluster
      type: string
    - jsonPath: .status.totals.attempts
      name: Attempts
      type: integer
    - jsonPath: .spec.source.createdAt
      name: Age
      type: date
    - jsonPath: .spec.source.kind
      name: Kind
      type: string
    - jsonPath: .status.reason
      name: Reason
      priority: 1
      type: string
    - jsonPath: .status.queue
      name: Queue
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          MLRun is the record of one job submitted to the manager: where it ran, how often, what it held and
          how it ended. It outlives the job. Only the hub writes it.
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
            description: spec says what the run is a record of.
            properties:
              local:
                description: local is true if the job runs on the manager itself,
                  not through MultiKueue.
                type: boolean
              source:
                description: source is the object that was submitted to the manager.
                properties:
                  apiGroup:
                    description: apiGroup is the source's API group.
                    maxLength: 253
                    type: string
                  createdAt:
                    description: |-
                      createdAt is the source's creationTimestamp. For a kind that runhub follows only through its
                      Workloads, it is when the first Workload was created. If uid is empty, it is when the copy in the
                      spoke's report was created.
                    format: date-time
                    type: string
                  kind:
                    description: kind is the source's kind, such as JobSet, Job or
                      RayJob. For a pod group it is Workload.
                    maxLength: 63
                    type: string
                  name:
                    description: name is the source's name.
                    maxLength: 253
                    type: string
                  uid:
                    description: |-
                      uid is the source's UID. A recreated job has a new one, and so a new MLRun. It is empty if no
                      hub saw the job, and the run was made from a spoke's report.
                    maxLength: 128
                    type: string
                required:
                - apiGroup
                - createdAt
                - kind
                - name
                - uid
                type: object
                x-kubernetes-validations:
                - message: source is immutable
                  rule: self == oldSelf
            required:
            - source
            type: object
          status:
            default: {}
            description: status is what the hub has learnt.
            properties:
              attempts:
                description: |-
                  attempts are the copies that started, oldest first. If there are more than 32, ended attempts are
                  dropped from the middle of the list, and summed up in totals.trimmed.
                items:
                  description: Attempt is one copy of the job that started, on one
                    cluster.
                  properties:
                    acceleratorType:
                      description: acceleratorType is the model of the attempt's accelerators,
                        if they are all of the same model.
                      maxLength: 253
                      type: string
                    admittedAt:
                      description: |-
                        admittedAt is when the manager admitted the Workload to this cluster. The hub uses it to match
                        attempts with admissions, and sets it only for an inferred attempt or after an eviction.
                      format: date-time
                      type: string
                    allocations:
                      description: |-
                        allocations are the pods and resources that the cluster granted to the copy. In each interval, the
                        attempt held only as many of those pods as it needed. If the list is full, an entry with the pod set
                        "(unknown)" stands for all further allocations.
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
                              description: Admission is one admission of a Workload,
                                on the cluster where the copy runs.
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
                            description: podSets are the pods and resources that each
                              of the admissions granted.
                            items:
                              description: PodSet is a number of pods that are alike.
                              properties:
                                accelerator:
                                  description: accelerator is each pod's accelerator,
                                    if it has any.
                                  properties:
                                    perPod:
                                      description: perPod is how many of these accelerators
                                        each pod has.
                                      format: int64
                                      type: integer
                                    resource:
                                      description: resource is the resource's name,
                                        such as google.com/tpu.
                                      maxLength: 317
                                      type: string
                                    slice:
                                      description: slice is true if each of these
                                        accelerators is only a part of a device, or
                                        a share of a device's time.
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
                                    description: ResourceName is the name identifying
                                      various resources in a ResourceList.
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
                                  description: moreAccelerators are each pod's other
                                    accelerators, if it has several kinds.
                                  items:
                                    description: Accelerator is one pod's GPUs, TPU
                                      chips or other accelerators of one resource.
                                    properties:
                                      perPod:
                                        description: perPod is how many of these accelerators
                                          each pod has.
                                        format: int64
                                        type: integer
                                      resource:
                                        description: resource is the resource's name,
                                          such as google.com/tpu.
                                        maxLength: 317
                                        type: string
                                      slice:
                                        description: slice is true if each of these
                                          accelerators is only a part of a device,
                                          or a share of a device's time.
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
                                  description: name is Kueue's name for the pod set,
                                    such as the name of a JobSet's replicated job.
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
                                  description: pods is how many of its pods run at
                                    once, over all replicas.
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
                    cluster:
                      description: |-
                        cluster names the MultiKueueCluster on which the attempt ran. It is empty if the attempt ran on the
                        manager, or if it was inferred and its Workload is gone.
                      maxLength: 256
                      type: string
                    clusterUID:
                      description: |-
                        clusterUID is the UID of the kube-system namespace of the attempt's cluster, if the hub could read it.
                        If the worker's name comes to lead to a cluster with another UID, the copy's absence there does not
                        end the attempt until Kueue gives up on the copy.
                      maxLength: 128
                      type: string
                    createdAt:
                      description: createdAt is the copy's creationTimestamp.
                      format: date-time
                      type: string
                    displacedAt:
                      description: |-
                        displacedAt is set while the copy keeps running although another attempt is canonical, or the run has
                        ended. It is the time at which that began.
                      format: date-time
                      type: string
                    endReason:
                      description: |-
                        endReason is Succeeded, Failed or Deleted. Once the run has ended, it is Superseded for every ended
                        attempt except the canonical one.
                      maxLength: 63
                      type: string
                    endUnseen:
                      description: |-
                        endUnseen is true if the hub missed the attempt's end or heard of it late, and no spoke saw it. The
                        attempt may then have ended before endedAt.
                      type: boolean
                    endedAt:
                      description: endedAt is when the copy finished or was deleted.
                        The attempt is open until then.
                      format: date-time
                      type: string
                    evidence:
                      description: |-
                        evidence says how the hub knows of the attempt. It is Watch if the hub saw the copy, Report if only
                        the worker's spoke did, or Inferred if the hub deduced it from the manager's objects. An inferred
                        attempt has no uid, createdAt or runID.
                      maxLength: 63
                      type: string
                    export:
                      description: export describes the attempt's cloud run, which
                        is its record in Google's ML Diagnostics.
                      properties:
                        frozen:
                          description: |-
                            frozen is true if another client closed the cloud run with the wrong phase, and ML Diagnostics refused
                            the hub's correction.
                          type: boolean
                        id:
                          description: |-
                            id is the cloud run's ID. It equals the attempt's runID, unless the hub adopted a cloud run with
                            another ID.
                          maxLength: 512
                          type: string
                        message:
                          description: message explains why the export is failing,
                            and how to fix that.
                          maxLength: 1024
                          type: string
                        outcome:
                          description: 'outcome is the result with which the cloud
                            run was closed: succeeded, failed, cancelled or superseded.'
                          maxLength: 63
                          type: string
                        project:
                          description: project is the ID of the cloud run's project.
                          maxLength: 128
                          type: string
                        reason:
                          description: reason says in one word why the export of this
                            attempt is failing. It is empty otherwise.
                          maxLength: 63
                          type: string
                        region:
                          description: region is the cloud run's region.
                          maxLength: 63
                          type: string
                        since:
                          description: since is when the state was entered.
                          format: date-time
                          type: string
                        state:
                          description: |-
                            state is Claimed, Tracked, Closed, SharedRunID, NotFound or Deleted. It is empty while the hub waits
                            for the workload to create its own cloud run.
                          maxLength: 63
                          type: string
                      type: object
                    firstFailure:
                      description: |-
                        firstFailure is the first pod that failed by itself, and not because of an eviction or a lost node. It
                        is set only if the worker has a spoke.
                      properties:
                        container:
                          description: container names the container that failed.
                            It is empty if the pod failed as a whole.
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
                          description: reason is the kubelet's reason for the failure,
                            such as OOMKilled.
                          maxLength: 128
                          type: string
                      required:
                      - pod
                      type: object
                    id:
                      description: |-
                        id identifies the attempt within its run, and never changes. An attempt that an earlier release
                        recorded may have no id.
                      maxLength: 63
                      type: string
                    identity:
                      description: identity is the cluster's name in Google Cloud,
                        once known.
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
                    interruptions:
                      description: |-
                        interruptions are the events that stopped or restarted the attempt, oldest first. An MLRun keeps the
                        latest 5, and the hub's history keeps up to 1,000.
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
                            description: container names the container of that pod
                              that ended first.
                            maxLength: 63
                            type: string
                          evictedBy:
                            description: evictedBy is the worker whose Kueue evicted
                              the job. It is empty if the manager's Kueue evicted
                              it.
                            maxLength: 256
                            type: string
                          exitCode:
                            description: exitCode is that container's exit code.
                            format: int32
                            type: integer
                          hint:
                            description: hint is the advice from the first matching
                              entry of causeRules in the hub's configuration.
                            maxLength: 256
                            type: string
                          id:
                            description: id identifies the interruption within its
                              attempt.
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
                            description: nodeProblem is what was wrong with that node
                              at the time.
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
                                description: namespace is the job's namespace. It
                                  is empty if that is also the namespace of the preempted
                                  run.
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
                            description: reason is the reason that the pod, Workload
                              or job itself gave, such as OOMKilled.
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
                      maxItems: 64
                      type: array
                      x-kubernetes-list-type: atomic
                    intervals:
                      description: |-
                        intervals divide the attempt's time by what the copy was doing and how many pods it needed, oldest
                        first. As the list fills up, smaller changes are left out.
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
                              description: PodCount is a number of pods of one pod
                                set.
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
                            description: restarts is how often the copy had restarted
                              when the interval began.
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
                        lastSeenAt is the earliest time at which the attempt can have ended. It is set only if endUnseen is
                        true, and such a time is known.
                      format: date-time
                      type: string
                    local:
                      description: local is true if the attempt ran on the manager.
                      type: boolean
                    number:
                      description: |-
                        number is the attempt's position in the run, counted from 1. It increases if the hub later finds an
                        older attempt, so scripts should use id.
                      format: int32
                      type: integer
                    observedGeneration:
                      description: observedGeneration is the latest generation of
                        the copy that the hub has taken into account in pauses.
                      format: int64
                      type: integer
                    observedVersion:
                      description: |-
                        observedVersion is the copy's resourceVersion when state last changed. It keeps a hub that has an
                        older version of the copy from undoing that change.
                      maxLength: 128
                      type: string
                    parentUID:
                      description: |-
                        parentUID is set if the copy is a JobSet that a TrainJob created. It is the UID of that TrainJob on
                        the attempt's cluster.
                      maxLength: 128
                      type: string
                    pauses:
                      description: |-
                        pauses are the periods in which the copy was suspended, and so held no resources. If there are more
                        than 8, the seventh entry merges all pauses from the seventh to the last but one.
                      items:
                        description: Pause is a span in which a copy was suspended.
                        properties:
                          from:
                            description: from is when the pause began.
                            format: date-time
                            type: string
                          partial:
                            description: |-
                              partial is true if the copy ran for an unknown part of the pause. That happens if nobody saw when the
                              copy was suspended, or if the entry merges several pauses. A partial pause can begin before the
                              attempt's startedAt.
                            type: boolean
                          to:
                            description: to is when the copy resumed. Without it,
                              the pause lasts until the attempt ends.
                            format: date-time
                            type: string
                        required:
                        - from
                        type: object
                      maxItems: 8
                      type: array
                      x-kubernetes-list-type: atomic
                    placement:
                      description: |-
                        placement says where the copy's Jobs run and what is wrong with their pods. It is set only if the
                        worker has a spoke.
                      properties:
                        domains:
                          description: |-
                            domains are the topology domains, such as node pools, in which the copy's Jobs with exclusive
                            placement run or last ran. Only the first 8 distinct domains are listed.
                          items:
                            maxLength: 63
                            type: string
                          maxItems: 8
                          type: array
                          x-kubernetes-list-type: atomic
                        message:
                          description: message names the Job with that problem, and
                            gives the cause and the fix.
                          maxLength: 1024
                          type: string
                        problem:
                          description: |-
                            problem names the first problem with the copy's pods, such as PodsMisplaced or ImagePullFailed. Once
                            the copy has ended, it keeps its last value.
                          maxLength: 128
                          type: string
                        problems:
                          description: problems is how many problems the spoke reports
                            in all.
                          format: int32
                          type: integer
                        repairs:
                          description: repairs is how often the spoke has deleted
                            misplaced pods.
                          format: int32
                          type: integer
                      type: object
                    readinessUnknown:
                      description: |-
                        readinessUnknown is true if nothing reports whether the copy's pods are ready. The copy then counts as
                        running for as long as it is admitted.
                      type: boolean
                    readyAt:
                      description: |-
                        readyAt is when all the pods that the copy needed were first ready. If neither the hub nor a spoke saw
                        that happen, the pods may have been ready earlier.
                      format: date-time
                      type: string
                    restarts:
                      description: restarts is how often the job's controller restarted
                        this copy or, for a JobSet, one of its Jobs.
                      format: int32
                      type: integer
                    result:
                      description: result is the copy's own terminal condition, if
                        it had one.
                      properties:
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
                      - phase
                      type: object
                    runID:
                      description: runID is the ID that the ML Diagnostics SDK derives
                        in this copy's pods.
                      maxLength: 128
                      type: string
                    startedAt:
                      description: |-
                        startedAt is when the copy first had pods. If the hub did not see that happen, it
                        is when the copy was unsuspended.
                      format: date-time
                      type: string
                    state:
                      description: |-
                        state is Starting, Running or Suspended: what the copy was doing when last seen. It is empty
                        once the attempt has ended.
                      maxLength: 63
                      type: string
                    stray:
                      description: |-
                        stray is true once the copy has kept running for 30 seconds after displacedAt. A stray holds resources
                        although nobody waits for its result.
                      type: boolean
                    trimmedInterruptions:
                      description: trimmedInterruptions sums up the older interruptions
                        that were dropped from the list.
                      properties:
                        count:
                          description: count is how many interruptions were dropped,
                            including their repeats.
                          format: int32
                          type: integer
                        through:
                          description: through is when the latest dropped interruption
                            began.
                          format: date-time
                          type: string
                      required:
                      - count
                      - through
                      type: object
                    uid:
                      description: |-
                        uid is the copy's UID. For a kind that runhub follows only through its Workloads, such as Pod, it is
                        the UID of the Workload.
                      maxLength: 128
                      type: string
                  required:
                  - evidence
                  - number
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              canonicalAttempt:
                description: |-
                  canonicalAttempt is the number of the attempt that stands for the run: the current one while
                  it runs, and in the end the one whose result the manager took.
                format: int32
                type: integer
              checkpointInterval:
                description: checkpointInterval is the value of the job's annotation
                  runhub.dev/checkpoint-interval.
                maxLength: 63
                type: string
              cluster:
                description: |-
                  cluster is the MultiKueueCluster of the canonical attempt. Before the first attempt it is the worker
                  that Kueue has chosen, if any. It is empty for a local run.
                maxLength: 256
                type: string
              conditions:
                description: |-
                  conditions are Finished, StrayCopy, PodProblem, DeactivatedByKueue, RanAgainAfterFinish,
                  FinishedWithoutRunning and Exported. One that is absent is false.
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
              endUnseen:
                description: |-
                  endUnseen is true if the job was deleted while the hub was not watching. The deletion then happened
                  between lastSeenAt and endedAt.
                type: boolean
              endedAt:
                description: endedAt is when the run reached a final phase.
                format: date-time
                type: string
              explainedAt:
                description: explainedAt is when the phase, reason or message last
                  changed.
                format: date-time
                type: string
              labelChanges:
                description: |-
                  labelChanges record the earlier values of labels and namespaceLabels, oldest first, so that past hours
                  stay billed to the labels of their time. The MLRun keeps the latest 8 changes, and the hub's history
                  keeps all.
                items:
                  description: LabelChange is a change to the labels that say who
                    pays for a run.
                  properties:
                    at:
                      description: at is when a hub saw the change. The new labels
                        apply from that time.
                      format: date-time
                      type: string
                    previous:
                      additionalProperties:
                        type: string
                      description: |-
                        previous has the earlier value of each label that changed. The value is empty for a label that was
                        added.
                      type: object
                  required:
                  - at
                  - previous
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
              labels:
                additionalProperties:
                  type: string
                description: |-
                  labels are the job's labels. If the job has more than 64, the hub keeps those that its configuration
                  lists in teamLabels, and then the first in order of key.
                maxProperties: 64
                type: object
              lastSeenAt:
                description: |-
                  lastSeenAt is the earliest time at which the job can have been deleted. It is set only if endUnseen is
                  true.
                format: date-time
                type: string
              links:
                description: links lead to pages about the canonical attempt in the
                  Google Cloud console.
                properties:
                  diagnostics:
                    description: diagnostics is the page of the canonical attempt's
                      cloud run in ML Diagnostics.
                    maxLength: 1024
                    type: string
                  jobSet:
                    description: jobSet is the page of a JobSet on the cluster where
                      it ran.
                    maxLength: 1024
                    type: string
                type: object
              message:
                description: |-
                  message explains the phase to a person. If nothing else changes, the hub usually updates it at most
                  once a minute.
                maxLength: 1024
                type: string
              namespaceLabels:
                additionalProperties:
                  type: string
                description: |-
                  namespaceLabels are the labels that the job's namespace had while the run lasted, limited to the keys
                  in the hub's teamLabels. Each one applies only if the job has no label with that key.
                maxProperties: 64
                type: object
              notify:
                description: |-
                  notify is the value of the job's annotation runhub.dev/notify, which is a comma-separated list of
                  destinations for notifications.
                maxLength: 256
                type: string
              phase:
                description: |-
                  phase is Queued, Dispatching, Starting, Running, Requeued or Suspended, and finally
                  Succeeded, Failed or Cancelled.
                maxLength: 63
                type: string
              podSets:
                description: |-
                  podSets are the pods and resources that the job asks for. Each attempt's allocations say what it was
                  granted. If the job has more than 18 pod sets, those after the ninth are merged, by their requests,
                  into entries named "(others)".
                items:
                  description: PodSet is a number of pods that are alike.
                  properties:
                    accelerator:
                      description: accelerator is each pod's accelerator, if it has
                        any.
                      properties:
                        perPod:
                          description: perPod is how many of these accelerators each
                            pod has.
                          format: int64
                          type: integer
                        resource:
                          description: resource is the resource's name, such as google.com/tpu.
                          maxLength: 317
                          type: string
                        slice:
                          description: slice is true if each of these accelerators
                            is only a part of a device, or a share of a device's time.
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
                        description: Accelerator is one pod's GPUs, TPU chips or other
                          accelerators of one resource.
                        properties:
                          perPod:
                            description: perPod is how many of these accelerators
                              each pod has.
                            format: int64
                            type: integer
                          resource:
                            description: resource is the resource's name, such as
                              google.com/tpu.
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
                      description: name is Kueue's name for the pod set, such as the
                        name of a JobSet's replicated job.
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
                      description: pods is how many of its pods run at once, over
                        all replicas.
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
              queue:
                description: queue is the LocalQueue that the job was submitted to.
                maxLength: 253
                type: string
              reason:
                description: reason is one word on why the run is in this phase.
                maxLength: 128
                type: string
              runID:
                description: runID is the canonical attempt's run ID in ML Diagnostics.
                  It is empty while unknown.
                maxLength: 128
                type: string
              totals:
                default: {}
                description: totals count over the run's whole life, dropped attempts
                  included.
                properties:
                  attempts:
                    default: 0
                    description: attempts is how many attempts there have been.
                    format: int32
                    type: integer
                  evictions:
                    description: evictions is how often Kueue evicted the Workload
                      on the manager.
                    format: int32
                    type: integer
                  trimmed:
                    description: trimmed sums up the attempts that were dropped from
                      the list.
                    properties:
                      attempts:
                        description: attempts is how many were dropped.
                        format: int32
                        type: integer
                      devices:
                        description: |-
                          devices says which devices the dropped attempts held during that time. If it is empty, they held what
                          the run's podSets ask for.
                        items:
                          description: DeviceTime is the total time for which devices
                            of one kind were held.
                          properties:
                            class:
                              description: class is Accelerator, Slice or Unknown.
                              maxLength: 63
                              type: string
                            name:
                              description: name is the devices' model, or the name
                                of their resource if the model is unknown.
                              maxLength: 317
                              type: string
                            seconds:
                              description: seconds is the time for which the devices
                                were held, summed over all of them.
                              format: int64
                              type: integer
                          required:
                          - class
                          - name
                          - seconds
                          type: object
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                      from:
                        description: from is when the first dropped attempt began.
                          If it is absent, the run's start is used in its place.
                        format: date-time
                        type: string
                      seconds:
                        description: |-
                          seconds is the total duration of the dropped attempts, without their pauses. It leaves out the
                          attempts that untimed counts.
                        format: int64
                        type: integer
                      through:
                        description: |-
                          through is when the copy of the latest dropped attempt was created. The hub adds no attempt for a copy
                          that was created at or before this time, since it may have counted that copy already.
                        format: date-time
                        type: string
                      until:
                        description: until is when the last dropped attempt ended.
                          If it is absent, the run's end is used in its place.
                        format: date-time
                        type: string
                      untimed:
                        description: |-
                          untimed is how many dropped attempts are left out of seconds, because their times or devices are not
                          fully known.
                        format: int32
                        type: integer
                    required:
                    - attempts
                    - through
                    type: object
                type: object
              user:
                description: |-
                  user is who submitted the job. It is known only if runhub's admission policy recorded the user in the
                  job's annotation runhub.dev/submitted-by.
                maxLength: 253
                type: string
              waitingFor:
                description: |-
                  waitingFor lists the workers that the run is waiting for, each with a reason. Before Kueue chooses a
                  worker, these are the candidates on which the dispatch is stuck. Afterwards, it is the chosen worker,
                  until a copy starts there.
                items:
                  description: WorkerWait is a worker that a run waits for.
                  properties:
                    cluster:
                      description: cluster is the MultiKueueCluster's name.
                      maxLength: 256
                      type: string
                    reason:
                      description: |-
                        reason is WorkloadNotCopied, NotAdmittedByWorker, NameTakenOnWorker, CopyNotCreated, CopySuspended or
                        WaitingForPods.
                      maxLength: 128
                      type: string
                  required:
                  - cluster
                  - reason
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              workloadName:
                description: workloadName names the Workload that the job owns. The
                  hub uses it to match copies to this run.
                maxLength: 253
                type: string
            type: object
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.source.name
    - jsonPath: .spec.source.uid
    - jsonPath: .spec.source.kind
    - jsonPath: .status.phase
    - jsonPath: .status.cluster
    - jsonPath: .status.queue
    - jsonPath: .status.runID
    served: true
    storage: true
    subresources:
      status: {}
