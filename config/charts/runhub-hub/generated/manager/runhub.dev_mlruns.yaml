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
                      createdAt is the source's creationTimestamp. For a kind that is known only by its Workloads, it
                      is the first one's. Without a uid, it is that of the copy that the run was made from.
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
                  attempts are the copies that started, oldest first. Beyond 32, ended ones are dropped from
                  the middle, and live on in totals.
                items:
                  description: Attempt is one copy of the job that started, on one
                    cluster.
                  properties:
                    acceleratorType:
                      description: acceleratorType is the model that the attempt was
                        given, if all its accelerators are of one.
                      maxLength: 253
                      type: string
                    admittedAt:
                      description: |-
                        admittedAt is when the manager admitted the Workload to this cluster. It is kept for an
                        inferred attempt, and after an eviction, to tell one admission from the next.
                      format: date-time
                      type: string
                    allocations:
                      description: |-
                        allocations are what the attempt's cluster gave it. In each interval it held as many of those
                        pods as it needed. The pod set "(unknown)" stands for those that had no room.
                      items:
                        description: Allocation is what a cluster gave to a copy,
                          once or several times.
                        properties:
                          admissions:
                            description: admissions say when. If there are none, no
                              Workload is known, and podSets are what the job asked
                              for.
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
                                    group is the replica that the Workload was for, if the job has one Workload for each, as a
                                    LeaderWorkerSet has. A later admission replaces an earlier one of its group, and groups add up.
                                  maxLength: 63
                                  type: string
                                until:
                                  description: until is when it lost the admission.
                                    It is kept only for kinds that Kueue does not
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
                            description: podSets are what each of the admissions gave.
                            items:
                              description: PodSet is a number of pods that are alike.
                              properties:
                                accelerator:
                                  description: accelerator is each pod's accelerator,
                                    if it has any.
                                  properties:
                                    perPod:
                                      description: perPod is how many each pod has.
                                      format: int64
                                      type: integer
                                    resource:
                                      description: resource is the resource's name,
                                        such as google.com/tpu.
                                      maxLength: 317
                                      type: string
                                    slice:
                                      description: slice is true if each is only a
                                        part of a device, or a share of its time.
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
                                  description: claimed are those of its requests that
                                    Kueue counted from DRA claims. Only a spoke's
                                    report has them.
                                  items:
                                    description: ResourceName is the name identifying
                                      various resources in a ResourceList.
                                    type: string
                                  maxItems: 32
                                  type: array
                                  x-kubernetes-list-type: atomic
                                flavors:
                                  description: flavors are the ResourceFlavors that
                                    it was given, its accelerator's first.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 16
                                  type: array
                                  x-kubernetes-list-type: atomic
                                moreAccelerators:
                                  description: moreAccelerators are the rest, for
                                    a pod that has several kinds.
                                  items:
                                    description: Accelerator is one pod's GPUs, TPU
                                      chips or other accelerators of one resource.
                                    properties:
                                      perPod:
                                        description: perPod is how many each pod has.
                                        format: int64
                                        type: integer
                                      resource:
                                        description: resource is the resource's name,
                                          such as google.com/tpu.
                                        maxLength: 317
                                        type: string
                                      slice:
                                        description: slice is true if each is only
                                          a part of a device, or a share of its time.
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
                                  description: name is Kueue's name for it, such as
                                    that of a JobSet's replicated job.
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
                    cluster:
                      description: |-
                        cluster is the MultiKueueCluster's name. It is empty for a local attempt, and for an inferred
                        one whose Workload is gone.
                      maxLength: 256
                      type: string
                    clusterUID:
                      description: |-
                        clusterUID is the UID of that cluster's kube-system namespace, if the hub could read it. While
                        Kueue counts on the copy, no other cluster's word ends the attempt.
                      maxLength: 128
                      type: string
                    createdAt:
                      description: createdAt is the copy's creationTimestamp.
                      format: date-time
                      type: string
                    displacedAt:
                      description: |-
                        displacedAt is since when the copy has been running although another attempt is current, or
                        the run is final.
                      format: date-time
                      type: string
                    endReason:
                      description: |-
                        endReason is Succeeded, Failed or Deleted. Once the run is final, every ended attempt but the
                        canonical one is Superseded.
                      maxLength: 63
                      type: string
                    endUnseen:
                      description: |-
                        endUnseen is true if the hub missed the end or heard of it late, and no spoke saw it. endedAt
                        is then only an upper bound.
                      type: boolean
                    endedAt:
                      description: endedAt is when the copy finished or was deleted.
                        The attempt is open until then.
                      format: date-time
                      type: string
                    evidence:
                      description: |-
                        evidence is Watch if the hub saw the copy, Report if only the worker's spoke did, or Inferred
                        if only the manager's objects tell of it. An inferred attempt has no uid, createdAt or runID.
                      maxLength: 63
                      type: string
                    export:
                      description: export is the attempt's run in ML Diagnostics.
                      properties:
                        frozen:
                          description: |-
                            frozen is true if another producer closed the run with the wrong phase, and the service
                            refused the correction.
                          type: boolean
                        id:
                          description: id is the run's ID. It is the attempt's runID,
                            unless a run with another ID was adopted.
                          maxLength: 512
                          type: string
                        message:
                          description: message gives the cause and the fix.
                          maxLength: 1024
                          type: string
                        outcome:
                          description: 'outcome is succeeded, failed, cancelled or
                            superseded: what the run was closed for.'
                          maxLength: 63
                          type: string
                        project:
                          description: project is the ID of the run's project.
                          maxLength: 128
                          type: string
                        reason:
                          description: reason is one word on why the export of this
                            attempt fails, while it does.
                          maxLength: 63
                          type: string
                        region:
                          description: region is the run's region.
                          maxLength: 63
                          type: string
                        since:
                          description: since is when the state was entered.
                          format: date-time
                          type: string
                        state:
                          description: |-
                            state is Claimed, Tracked, Closed, SharedRunID, NotFound or Deleted. It is empty while the hub
                            waits for the workload to make its own run.
                          maxLength: 63
                          type: string
                      type: object
                    firstFailure:
                      description: firstFailure is the first pod that failed by itself.
                        It needs a spoke.
                      properties:
                        container:
                          description: container is the one that failed. It is empty
                            if the pod failed as a whole.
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
                          description: reason is the kubelet's word for it, such as
                            OOMKilled.
                          maxLength: 128
                          type: string
                      required:
                      - pod
                      type: object
                    id:
                      description: |-
                        id tells the attempt from the run's others, and never changes. An attempt that an earlier
                        release recorded may have none.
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
                        interruptions are what stopped or restarted it, oldest first. An MLRun keeps the latest 5, and the
                        history has all.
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
                            description: container is the one of that pod which ended
                              first.
                            maxLength: 63
                            type: string
                          evictedBy:
                            description: evictedBy is the worker whose Kueue evicted
                              the job. It is empty if the manager's did.
                            maxLength: 256
                            type: string
                          exitCode:
                            description: exitCode is that container's.
                            format: int32
                            type: integer
                          hint:
                            description: hint is the advice of the first rule that
                              matches.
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
                            description: nodeProblem is what was wrong with that node
                              at the time.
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
                                description: namespace is empty if it is the run's
                                  own.
                                maxLength: 63
                                type: string
                            required:
                            - kind
                            - name
                            type: object
                          preemptorUID:
                            description: preemptorUID is the UID of that job on the
                              manager, which its MLRun has as a label.
                            maxLength: 128
                            type: string
                          reason:
                            description: reason is the witness's own word for it,
                              such as OOMKilled.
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
                      maxItems: 64
                      type: array
                      x-kubernetes-list-type: atomic
                    intervals:
                      description: |-
                        intervals divide the attempt's time, oldest first. As the list fills up, smaller changes are
                        left out.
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
                            description: lastSeenAt is the lower bound of a start
                              that was unseen, if there is one.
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
                              description: PodCount is a number of pods of one pod
                                set.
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
                            description: restarts is how often the copy had restarted
                              by then.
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
                      description: lastSeenAt is the lower bound of an end that was
                        unseen, if there is one.
                      format: date-time
                      type: string
                    local:
                      description: local is true if the attempt ran on the manager.
                      type: boolean
                    number:
                      description: |-
                        number is the attempt's place in the run's history, from 1. It is for people, and moves up if
                        an older attempt comes to light.
                      format: int32
                      type: integer
                    observedGeneration:
                      description: observedGeneration is the copy's generation up
                        to which pauses accounts for its suspensions.
                      format: int64
                      type: integer
                    observedVersion:
                      description: |-
                        observedVersion is the copy's resourceVersion at the last change of state. It keeps a hub
                        with an older view from undoing that change.
                      maxLength: 128
                      type: string
                    parentUID:
                      description: parentUID is the UID of the TrainJob that made
                        the JobSet on that cluster, if one did.
                      maxLength: 128
                      type: string
                    pauses:
                      description: |-
                        pauses are the spans in which the copy was suspended, and so held nothing. Beyond 8, the
                        seventh grows to cover all but the latest.
                      items:
                        description: Pause is a span in which a copy was suspended.
                        properties:
                          from:
                            description: from is when it began.
                            format: date-time
                            type: string
                          partial:
                            description: |-
                              partial is true if the copy ran for an unknown part of the span: nobody saw it being
                              suspended, or the span stands for several. Such a span can precede the attempt's startedAt.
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
                      description: placement is where the copy's Jobs run and what
                        is wrong with their pods. It needs a spoke.
                      properties:
                        domains:
                          description: domains are the first 8 distinct ones in which
                            Jobs with exclusive placement run, or last ran.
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
                            problem is one word on the first thing that is wrong, or was when the copy ended, such as
                            PodsMisplaced or ImagePullFailed.
                          maxLength: 128
                          type: string
                        problems:
                          description: problems is how many there are.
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
                        readinessUnknown is true if nothing reports whether the copy's pods are ready. It then counts as
                        running for as long as it is admitted.
                      type: boolean
                    readyAt:
                      description: |-
                        readyAt is when all the pods that the copy needed were first ready. If neither the hub nor a
                        spoke saw that happen, it is an upper bound.
                      format: date-time
                      type: string
                    restarts:
                      description: restarts is how often its controller restarted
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
                      description: stray is true once that has lasted 30 seconds.
                      type: boolean
                    trimmedInterruptions:
                      description: trimmedInterruptions sums up the earlier ones.
                      properties:
                        count:
                          description: count is how many there were, with their repeats.
                          format: int32
                          type: integer
                        through:
                          description: through is when the latest of them began.
                          format: date-time
                          type: string
                      required:
                      - count
                      - through
                      type: object
                    uid:
                      description: uid is the copy's UID. For a kind that is known
                        only by its Workloads, the copy is the Workload.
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
                description: diagnostics is what the job asks for in ML Diagnostics.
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
              endUnseen:
                description: |-
                  endUnseen is true if the job was deleted while the hub was not watching. It then went at some
                  time from lastSeenAt to endedAt.
                type: boolean
              endedAt:
                description: endedAt is when the run became final.
                format: date-time
                type: string
              explainedAt:
                description: explainedAt is when the phase, reason or message last
                  changed.
                format: date-time
                type: string
              labelChanges:
                description: |-
                  labelChanges say what those two were before, oldest first, so that a new label moves no earlier
                  hour. The MLRun has the latest 8, and the history has all.
                items:
                  description: LabelChange is a change to the labels that say who
                    pays for a run.
                  properties:
                    at:
                      description: at is when a hub saw it. The new labels count from
                        then.
                      format: date-time
                      type: string
                    previous:
                      additionalProperties:
                        type: string
                      description: previous has the earlier value of each label that
                        changed. It is empty for one that was added.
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
                description: 'labels are 64 of the job''s labels at most: the hub''s
                  teamLabels, then the first by key.'
                maxProperties: 64
                type: object
              lastSeenAt:
                description: lastSeenAt is the lower bound of an end that was unseen.
                format: date-time
                type: string
              links:
                description: links are pages about the canonical attempt.
                properties:
                  diagnostics:
                    description: diagnostics is the page of its run in ML Diagnostics.
                    maxLength: 1024
                    type: string
                  jobSet:
                    description: jobSet is the page of a JobSet on the cluster where
                      it ran.
                    maxLength: 1024
                    type: string
                type: object
              message:
                description: message explains the phase to a person. A change to it
                  alone is written at most once a minute.
                maxLength: 1024
                type: string
              namespaceLabels:
                additionalProperties:
                  type: string
                description: |-
                  namespaceLabels are those of the hub's teamLabels that the namespace had while the run lasted.
                  Each stands in for a label that the job lacks.
                maxProperties: 64
                type: object
              notify:
                description: 'notify is the value of the job''s annotation runhub.dev/notify:
                  the names of destinations, between commas.'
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
                  podSets are what the job asks for. Each attempt has what it was given. Of more than 18, those
                  after the ninth are summed up by their requests, under the name "(others)".
                items:
                  description: PodSet is a number of pods that are alike.
                  properties:
                    accelerator:
                      description: accelerator is each pod's accelerator, if it has
                        any.
                      properties:
                        perPod:
                          description: perPod is how many each pod has.
                          format: int64
                          type: integer
                        resource:
                          description: resource is the resource's name, such as google.com/tpu.
                          maxLength: 317
                          type: string
                        slice:
                          description: slice is true if each is only a part of a device,
                            or a share of its time.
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
                      description: claimed are those of its requests that Kueue counted
                        from DRA claims. Only a spoke's report has them.
                      items:
                        description: ResourceName is the name identifying various
                          resources in a ResourceList.
                        type: string
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: atomic
                    flavors:
                      description: flavors are the ResourceFlavors that it was given,
                        its accelerator's first.
                      items:
                        maxLength: 253
                        type: string
                      maxItems: 16
                      type: array
                      x-kubernetes-list-type: atomic
                    moreAccelerators:
                      description: moreAccelerators are the rest, for a pod that has
                        several kinds.
                      items:
                        description: Accelerator is one pod's GPUs, TPU chips or other
                          accelerators of one resource.
                        properties:
                          perPod:
                            description: perPod is how many each pod has.
                            format: int64
                            type: integer
                          resource:
                            description: resource is the resource's name, such as
                              google.com/tpu.
                            maxLength: 317
                            type: string
                          slice:
                            description: slice is true if each is only a part of a
                              device, or a share of its time.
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
                      description: name is Kueue's name for it, such as that of a
                        JobSet's replicated job.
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
              queue:
                description: queue is the LocalQueue that the job was submitted to.
                maxLength: 253
                type: string
              reason:
                description: reason is one word on why the run is in this phase.
                maxLength: 128
                type: string
              runID:
                description: runID is the run ID of the canonical attempt. It is empty
                  while unknown.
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
                        description: devices is what they held in those seconds. Without
                          it, that was the run's podSets.
                        items:
                          description: DeviceTime is for how long devices of one kind
                            were held, summed over the devices.
                          properties:
                            class:
                              description: class is Accelerator, Slice or Unknown.
                              maxLength: 63
                              type: string
                            name:
                              description: name is the model, or the resource.
                              maxLength: 317
                              type: string
                            seconds:
                              description: seconds is the sum.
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
                        description: from is when the first of them began. Without
                          it, the run's own start is the bound.
                        format: date-time
                        type: string
                      seconds:
                        description: seconds is the time from start to end without
                          pauses, summed over those for which it is known.
                        format: int64
                        type: integer
                      through:
                        description: |-
                          through is when the latest of them was created. Evidence of a copy that is no newer is
                          ignored, since it may have been counted already.
                        format: date-time
                        type: string
                      until:
                        description: until is when the last of them ended. Without
                          it, the run's own end is the bound.
                        format: date-time
                        type: string
                      untimed:
                        description: untimed is how many are missing from seconds.
                        format: int32
                        type: integer
                    required:
                    - attempts
                    - through
                    type: object
                type: object
              user:
                description: user is who submitted the job. It is known only where
                  runhub's admission policy has stamped it.
                maxLength: 253
                type: string
              waitingFor:
                description: |-
                  waitingFor lists the workers that the run waits for, if its message quotes them or no copy has
                  started on the one that Kueue chose.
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
                description: workloadName names the Workload that the job owns. It
                  ties the copies to this run.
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
