# The report of a batch Job's copy, with intervals and allocations. It must open whole in every later release.
apiVersion: runhub.dev/v1alpha1
kind: JobSetReport
metadata:
  labels:
    kueue.x-k8s.io/multikueue-origin: multikueue
    runhub.dev/jobset-name: many
  name: bfee4c0d-651e-48c6-a813-5a7f8df2a18e
  namespace: default
spec:
  apiGroup: batch
  createdAt: "2026-12-31T06:45:39Z"
  kind: Job
  name: many
  origin: multikueue
  prebuiltWorkload: job-many-363ad
  uid: bfee4c0d-651e-48c6-a813-5a7f8df2a18e
status:
  allocations:
  - admissions:
    - from: "2026-12-31T06:45:33Z"
    podSets:
    - flavors:
      - h100
      - default
      name: main
      nodeLabels:
        cloud.google.com/gke-accelerator: nvidia-h100-80gb
      pods: 3
      requests:
        cpu: 100m
        nvidia.com/gpu: "2"
  deletedAt: "2026-12-31T06:46:14Z"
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
  readyAt: "2026-12-31T06:45:46Z"
  result:
    at: "2026-12-31T06:46:13Z"
    message: Reached expected number of succeeded pods
    phase: Succeeded
    reason: CompletionsReached
  startedAt: "2026-12-31T06:45:46Z"
  suspendChanges:
  - at: "2026-12-31T06:45:45Z"
    generation: 2
  totals:
    repairs: 0
