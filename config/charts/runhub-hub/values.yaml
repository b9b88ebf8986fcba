# Required: where you pushed the image runhub.
# Without a tag or digest, it gets the tag of this chart's release.
image: ""
# One writes. The others watch too, so that nothing is missed while it is replaced.
replicas: 2

# The hub's configuration file, as in docs/configuration.md. The chart sets apiVersion, kind and
# leaderElection.namespace. A change restarts the hubs, unless it is under workers.
config: {}

# The Google service account that the pods act as, through Workload Identity.
googleServiceAccount: ""
# Users that get the hub's roles on the manager too, such as that of a standby on a VM.
subjects: []
# A Secret of yours in this namespace. Its keys become files beside the configuration, for
# config.workers[].kubeconfig to name.
kubeconfigSecret: ""
# More such Secrets, for the files that config.history.postgres, config.server and
# config.notifications name.
secrets: []
# Kueue's kubeconfig Secrets that the hub may read. They can also create and delete jobs.
kueueSecrets: []

# Without config.history.postgres, each replica keeps the history on a claim of its own.
storage:
  size: 10Gi
  className: ""
# The Service runhub-api, which has the API and the page. For users outside the cluster, make it a LoadBalancer, and set
# config.server.url to its address. TLS has to pass through to the hub.
service:
  type: ClusterIP
  annotations: {}
# Stamp the submitting user on each new job. It needs MutatingAdmissionPolicies.
recordSubmitter: false

monitoring:
  # PodMonitor for the Prometheus Operator, PodMonitoring for Google's managed Prometheus, or "".
  kind: ""
  labels: {}

# Further flags, such as -v=1.
extraArgs: []
# Memory grows with the number of jobs and MLRuns, so there is no limit by default.
resources:
  requests: {cpu: 100m, memory: 256Mi}
imagePullSecrets: []
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
podLabels: {}
podAnnotations: {}
