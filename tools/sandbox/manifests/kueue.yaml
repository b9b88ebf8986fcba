apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
namespace: kueue-system
webhook: {host: 127.0.0.1, port: {{.WebhookPort}}, certDir: {{printf "%q" .CertDir}}}
health: {healthProbeBindAddress: "{{.HealthAddress}}"}
metrics: {bindAddress: "0"}
leaderElection: {leaderElect: false}
clientConnection: {qps: 200, burst: 400}
integrations:
  frameworks:
  - batch/job
  - jobset.x-k8s.io/jobset
{{- if .Trainer}}
  - trainer.kubeflow.org/trainjob
{{- end}}
{{- if .AllKinds}}
  - pod
  - statefulset
  - kubeflow.org/jaxjob
  - kubeflow.org/mpijob
  - kubeflow.org/paddlejob
  - kubeflow.org/pytorchjob
  - kubeflow.org/tfjob
  - kubeflow.org/xgboostjob
  - leaderworkerset.x-k8s.io/leaderworkerset
  - ray.io/raycluster
  - ray.io/rayjob
  - workload.codeflare.dev/appwrapper
resources:
  deviceClassMappings:
  - {name: example.com/gpu, deviceClassNames: [gpu.example.com]}
{{- end}}
{{- if .Impatient}}
waitForPodsReady: {timeout: 30m, recoveryTimeout: 5s, requeuingStrategy: {backoffBaseSeconds: 1}}
{{- end}}
controller:
  groupKindConcurrency:
    JobSet.jobset.x-k8s.io: 5
    Workload.kueue.x-k8s.io: 5
multiKueue:
  # Short, so that the loss of a worker plays out in seconds.
  workerLostTimeout: 10s
  gcInterval: 5s
featureGates:
  # The visibility server insists on a fixed folder and port.
  VisibilityOnDemand: false
