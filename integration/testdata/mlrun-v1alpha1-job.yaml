# An MLRun of a batch Job, with intervals and allocations. It must open whole in every later release.
apiVersion: runhub.dev/v1alpha1
kind: MLRun
metadata:
  labels:
    runhub.dev/source-name: many
    runhub.dev/source-uid: 504ea56c-4c18-49d5-b102-de21e0972bf7
  name: many-b483304c86
  namespace: default
spec:
  source:
    apiGroup: batch
    createdAt: "2026-12-31T06:44:57Z"
    kind: Job
    name: many
    uid: 504ea56c-4c18-49d5-b102-de21e0972bf7
status:
  attempts:
  - acceleratorType: nvidia-h100-80gb
    allocations:
    - admissions:
      - from: "2026-12-31T06:45:33Z"
      podSets:
      - accelerator:
          perPod: 2
          resource: nvidia.com/gpu
          type: nvidia-h100-80gb
        flavors:
        - h100
        - default
        name: main
        pods: 3
        requests:
          cpu: 100m
          nvidia.com/gpu: "2"
    cluster: worker-a
    clusterUID: 2f915114-e668-43f8-8246-9c1ac2433bff
    createdAt: "2026-12-31T06:45:39Z"
    endReason: Succeeded
    endedAt: "2026-12-31T06:46:13Z"
    evidence: Watch
    id: f08af22eea74
    identity:
      location: us-east4
      name: gke-a
      project: ml-americas
    intervals:
    - activity: Starting
      from: "2026-12-31T06:45:46Z"
      pods:
      - count: 3
        name: main
    - activity: Running
      from: "2026-12-31T06:45:46Z"
      observedVersion: "2829"
      pods:
      - count: 3
        name: main
    - activity: Running
      from: "2026-12-31T06:46:04Z"
      observedVersion: "3268"
      pods:
      - count: 1
        name: main
    number: 1
    observedGeneration: 2
    readyAt: "2026-12-31T06:45:46Z"
    result:
      message: Reached expected number of succeeded pods
      phase: Succeeded
      reason: CompletionsReached
    startedAt: "2026-12-31T06:45:46Z"
    uid: bfee4c0d-651e-48c6-a813-5a7f8df2a18e
  canonicalAttempt: 1
  cluster: worker-a
  conditions:
  - lastTransitionTime: "2026-12-31T06:46:14Z"
    message: The run is over.
    reason: Succeeded
    status: "True"
    type: Finished
  endedAt: "2026-12-31T06:46:13Z"
  explainedAt: "2026-12-31T06:46:14Z"
  labels:
    kueue.x-k8s.io/queue-name: fleet
    team: t-many
  message: Reached expected number of succeeded pods
  phase: Succeeded
  podSets:
  - accelerator:
      perPod: 2
      resource: nvidia.com/gpu
    name: main
    pods: 3
    requests:
      cpu: 100m
      nvidia.com/gpu: "2"
  queue: fleet
  reason: CompletionsReached
  totals:
    attempts: 1
  workloadName: job-many-363ad
