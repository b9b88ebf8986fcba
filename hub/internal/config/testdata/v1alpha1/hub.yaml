# Every key of the hub's configuration. Only apiVersion and kind are required.
# Check a file with: runhub config check FILE
apiVersion: runhub.dev/v1alpha1
kind: HubConfig

manager:
  # Relative paths start at this file. The flags --kubeconfig and --context come first.
  kubeconfig: manager.kubeconfig
  context: manager
  # For the run IDs of JobSets that run on the manager itself.
  identity: {project: ml-control, location: us-central1, name: gke-manager}

# As in the configuration of the manager's Kueue. These are the defaults.
kueue:
  namespace: kueue-system
  origin: multikueue

# One entry for each MultiKueueCluster that needs one. Changes here need no restart.
workers:
- name: worker-a
  kubeconfig: workers.kubeconfig
  context: worker-a
- name: worker-b
  kubeconfig: workers.kubeconfig
  context: worker-b
  # Needed only if the MultiKueueCluster lacks the three xmc.google.com labels.
  identity: {project: ml-europe, location: europe-west4-b, name: gke-b}

# The rest are the defaults.
connections:
  probeInterval: 10s
  probeTimeout: 5s
  syncTimeout: 2m

retention: 35d

backfill:
  runsPerSecond: 20

leaderElection:
  namespace: runhub-system
