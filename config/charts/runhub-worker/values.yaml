# Users that get the hub's read-only role, such as its Google service account's e-mail.
subjects: []

# Turning one off takes its rights from the roles.
logs:
  # The hub may read pods and their logs, to pass them on to `runhub logs`.
  relay: true
  # The spoke may read logs, and keeps the last lines of a failed container for the hub.
  tails: true

spoke:
  # If false, only the hub's role is installed, and no other value but subjects and logs counts.
  enabled: true
  # With report, the spoke has no right to patch or delete pods. Move on to safe as docs/spoke.md describes.
  repair: report
  # The only namespaces in which pods are deleted. Empty means all.
  repairNamespaces: []
  # Topology keys for which a Job is moved out of another Job's domain.
  sharedDomainKeys: []

# Required for the spoke: where you pushed the image runhub-spoke.
# Without a tag or digest, it gets the tag of this chart's release.
image: ""
# One acts, and any others stand by.
replicas: 1

monitoring:
  # PodMonitor for the Prometheus Operator, PodMonitoring for Google's managed Prometheus, or "".
  kind: ""
  labels: {}

# Further flags, such as --settle-time=1m.
extraArgs: []
# Memory grows with the number of pods and nodes, so there is no limit by default.
resources:
  requests: {cpu: 100m, memory: 256Mi}
imagePullSecrets: []
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
podLabels: {}
podAnnotations: {}
