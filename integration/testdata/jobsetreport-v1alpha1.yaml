# A JobSetReport as the first release stores it, with every field. It must open whole in every later one.
apiVersion: runhub.dev/v1alpha1
kind: JobSetReport
metadata:
  name: c2f1e8a4-93d0-4b6f-a1e7-5d4c3b2a1f02
  namespace: default
  labels: {runhub.dev/jobset-name: llm-train, kueue.x-k8s.io/multikueue-origin: multikueue}
spec:
  name: llm-train
  uid: c2f1e8a4-93d0-4b6f-a1e7-5d4c3b2a1f02
  createdAt: "2026-09-01T13:45:30Z"
  origin: multikueue
  prebuiltWorkload: jobset-llm-train-5e0c1
status:
  startedAt: "2026-09-01T13:45:31Z"
  readyAt: "2026-09-01T13:47:00Z"
  restarts: 1
  result: {phase: Failed, reason: FailedJobs, message: jobset failed due to one or more job failures, at: "2026-09-01T15:00:00Z"}
  deletedAt: "2026-09-01T15:10:00Z"
  deletionUnseen: true
  firstFailure: {pod: llm-train-w-0-3-x7k2p, container: trainer, exitCode: 137, reason: OOMKilled, at: "2026-09-01T14:59:58Z"}
  domains:
  - {job: llm-train-w-0, domain: pool-b}
  problems:
  - {job: llm-train-w-0, reason: RepairWithheld, message: Followers are outside their leader's domain.}
  repairs:
  - {job: llm-train-w-0, kind: UnboundFollowers, pods: 3, at: "2026-09-01T13:46:02.123456Z"}
  totals: {placedJobs: 1, problems: 1, repairs: 1}
