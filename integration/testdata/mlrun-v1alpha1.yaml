# An MLRun as the first release stores it, with every field. It must open whole in every later one.
apiVersion: runhub.dev/v1alpha1
kind: MLRun
metadata:
  name: llm-train-3d1c0f6a52
  namespace: default
  labels:
    runhub.dev/source-name: llm-train
    runhub.dev/source-uid: 0b0f7c1e-6f0e-4d53-9f0b-3c1f6a0d7e11
spec:
  source:
    apiGroup: jobset.x-k8s.io
    kind: JobSet
    name: llm-train
    uid: 0b0f7c1e-6f0e-4d53-9f0b-3c1f6a0d7e11
    createdAt: "2026-09-01T12:00:00Z"
status:
  phase: Succeeded
  reason: AllJobsCompleted
  message: jobset completed successfully
  explainedAt: "2026-09-01T15:00:02Z"
  endedAt: "2026-09-01T15:00:00Z"
  canonicalAttempt: 34
  cluster: worker-europe
  runID: fc1a0d90e2d584b91b93fcd81438795cb9fd12254de661721b3872abcf1d4a9e
  links:
    jobSet: https://console.cloud.google.com/kubernetes/aiml/jobset/proj-w/GKE_CLUSTER/europe-west4-b/worker-b/default/llm-train/overview?project=proj-w
    diagnostics: https://console.cloud.google.com/kubernetes/aiml/run/europe-west4/fc1a0d90e2d584b91b93fcd81438795cb9fd12254de661721b3872abcf1d4a9e?project=proj-w
  labels: {kueue.x-k8s.io/queue-name: fleet, team: language}
  diagnostics: {displayName: "LLM: pretraining", runGroup: llm, gcsPath: "gs://profiles/llm"}
  queue: fleet
  workloadName: jobset-llm-train-5e0c1
  podSets:
  - name: trainer
    pods: 16
    accelerator: {resource: google.com/tpu, type: tpu-v6e-slice, perPod: 4}
  attempts:
  - number: 1
    cluster: worker-americas
    identity: {project: proj-w, location: us-east4, name: worker-a}
    evidence: Watch
    uid: 7a6d2c0e-1b7e-4a0c-8d55-0c6d8f1b2a01
    runID: 79602f22fc79fd59b673e217b5cbe692e6a5906abb80045ff25a7390ee1ea521
    createdAt: "2026-09-01T12:00:07Z"
    startedAt: "2026-09-01T12:00:08Z"
    readyAt: "2026-09-01T12:01:30Z"
    state: Running
    restarts: 1
    observedVersion: "48211"
    displacedAt: "2026-09-01T12:20:00Z"
    stray: true
    placement:
      problem: PodsMisplaced
      message: "Job llm-train-trainer-0: 2 pods are outside their leader's domain."
      problems: 1
      repairs: 2
      domains: [pool-a, pool-b]
    firstFailure: {pod: llm-train-trainer-0-3-x7k2p, container: trainer, exitCode: 137, reason: OOMKilled}
    export:
      state: Closed
      since: "2026-09-01T12:20:00Z"
      project: proj-w
      region: us-east4
      id: 79602f22fc79fd59b673e217b5cbe692e6a5906abb80045ff25a7390ee1ea521
      outcome: failed
      frozen: true
  - number: 33
    cluster: worker-europe
    identity: {project: proj-w, location: europe-west4-b, name: worker-b}
    evidence: Inferred
    admittedAt: "2026-09-01T13:30:00Z"
    endedAt: "2026-09-01T13:44:00Z"
    endUnseen: true
    endReason: Superseded
  - number: 34
    cluster: worker-europe
    identity: {project: proj-w, location: europe-west4-b, name: worker-b}
    evidence: Report
    uid: c2f1e8a4-93d0-4b6f-a1e7-5d4c3b2a1f02
    runID: fc1a0d90e2d584b91b93fcd81438795cb9fd12254de661721b3872abcf1d4a9e
    createdAt: "2026-09-01T13:45:30Z"
    admittedAt: "2026-09-01T13:45:31Z"
    startedAt: "2026-09-01T13:45:31Z"
    readyAt: "2026-09-01T13:47:00Z"
    endedAt: "2026-09-01T15:00:00Z"
    endReason: Succeeded
    result: {phase: Succeeded, reason: AllJobsCompleted, message: jobset completed successfully}
    export:
      state: Tracked
      since: "2026-09-01T13:46:00Z"
      project: proj-w
      region: europe-west4
      id: fc1a0d90e2d584b91b93fcd81438795cb9fd12254de661721b3872abcf1d4a9e
      reason: PermissionDenied
      message: The hub lacks a permission in project proj-w.
  totals:
    attempts: 34
    evictions: 33
    trimmed: {attempts: 31, seconds: 3100, untimed: 1, through: "2026-09-01T13:25:00Z"}
  conditions:
  - type: StrayCopy
    status: "True"
    reason: CopyStillRunning
    message: "A copy that nobody waits for holds resources on worker-americas. Unless Kueue is about to reconnect and take its result, remove it there: kubectl delete jobset -n default llm-train"
    lastTransitionTime: "2026-09-01T12:20:30Z"
  - type: Finished
    status: "True"
    reason: Succeeded
    message: The run is over.
    lastTransitionTime: "2026-09-01T15:00:02Z"
  - type: Exported
    status: "False"
    reason: PermissionDenied
    message: The hub lacks a permission in project proj-w.
    lastTransitionTime: "2026-09-01T15:00:03Z"
