# Every key of the hub's configuration. Only apiVersion and kind are required.
# Check a file with: runhub config check FILE
apiVersion: runhub.dev/v1alpha1
kind: HubConfig

manager:
  # Relative paths start at this file. The flags --kubeconfig and --context come first.
  kubeconfig: manager.kubeconfig
  context: manager
  # For the run IDs of jobs that run on the manager itself.
  identity: {project: ml-control, location: us-central1, name: gke-manager}
  # Or, in place of all three, reach it with the hub's Google identity.
  #gke: {project: ml-control, location: us-central1, name: gke-manager}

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

# Find and reach the other workers with the hub's Google identity. Naming a project turns it on.
google:
  #projects: [ml-americas, ml-europe]
  # Fleet host projects, for Connect Gateway.
  #fleetProjects: [ml-control]
  # In place of Application Default Credentials, also for export.
  #credentialsFile: credentials.json
  # In place of Google's own.
  #endpoints: {container: "https://container.googleapis.com", fleet: "https://gkehub.googleapis.com", resourceManager: "https://cloudresourcemanager.googleapis.com", gateway: "https://connectgateway.googleapis.com"}
  # These are the defaults.
  routes: [DNSEndpoint, PublicIP, PrivateIP, ConnectGateway]
  refreshInterval: 1m
  gatewayRequestsPerMinute: 600

# For MultiKueueClusters with a clusterProfileRef.
clusterProfiles:
  accessProviders:
  - name: example
    command: /usr/local/bin/example-auth-plugin
    args: [--audience=clusters]
    env: [{name: EXAMPLE_PROFILE, value: runhub}]
    apiVersion: client.authentication.k8s.io/v1
    provideClusterInfo: true
    # Only these servers are sent the command's tokens.
    allowedHosts: ["*.clusters.example.com"]

# Labels that say who pays, for: runhub usage --by label:team. A job without one takes its namespace's.
teamLabels: [team]

# Kinds that get no runs. Usage reports say that they are left out.
excludeKinds: [RayCluster]

# Accelerators beside those that runhub knows.
accelerators:
- {resource: example.com/npu, modelLabel: example.com/npu-model}
- {resource: example.com/npu-part-*, slice: true}

# Advice for a container that failed. The first rule that matches counts, and runhub's own come after these.
causeRules:
- {exitCodes: [42], hint: The loss became NaN. Resume from an earlier checkpoint.}
# A regular expression, for the termination message and the last lines. A cause replaces ApplicationError.
- {message: "link flap on (mlx|ib)", hint: Report the node to the fabric team., cause: HardwareFault}

# For one hour, by the names that `runhub usage --by accelerator` shows.
prices:
  currency: USD
  accelerators: {nvidia-h100-80gb: 11.06, tpu-v6e-slice: 2.7}
  cpu: 0.03

# The HTTPS API and the page, on the flag --serve-address.
server:
  # As users reach it.
  url: https://runhub.example.com
  # In place of a certificate of the hub's own.
  #certFile: tls.crt
  #keyFile: tls.key
  # How long a login to the page lasts. This is the default.
  sessionLifetime: 8h
  # Without it, people log in with: runhub link
  #oidc: {issuerURL: "https://accounts.example.com", clientID: runhub, clientSecretFile: oidc-secret, caFile: oidc-ca.crt, scopes: [email, groups], usernameClaim: email, usernamePrefix: "oidc:", groupsClaim: groups, groupsPrefix: "oidc:", requiredClaims: {hd: example.com}}

# Try one with: runhub doctor --config FILE --notify NAME
notifications:
- name: ops
  format: CloudEvents
  urlFile: ops-url
  secretFile: ops-secret
  events: [Failed, Interrupted, Stray, SuspectNode]
- name: vision
  format: Slack
  urlFile: vision-url
  events: [Failed, Stuck]
  # A run has to meet all of these selectors.
  namespaces: [vision]
  selector: stage!=test
  kinds: [JobSet]
  clusters: [worker-a]
  # Or its job has the annotation runhub.dev/notify: vision, and is in one of these.
  optInNamespaces: [vision, speech]
  stuckAfter: 2h
  logLines: 5

history:
  # In place of SQLite in the state folder.
  #postgres: {urlFile: postgres-url}
  # For ever, which is the default.
  retention: 0

# The rest are the defaults.
connections:
  probeInterval: 10s
  probeTimeout: 5s
  syncTimeout: 2m

# What `runhub logs` can get through the hub: live logs, and the last lines, for that long.
logs:
  relay: true
  tails: true
  retention: 30d

# Of MLRuns.
retention: 35d

backfill:
  runsPerSecond: 20

leaderElection:
  namespace: runhub-system

# Export to ML Diagnostics. Preview it with: runhub plan --config FILE
export:
  # Disabled (the default), Adopt or Create.
  mode: Disabled
  # Both are required unless export is disabled. Runs that ended earlier are not exported.
  since: 2026-01-01T00:00:00Z
  allowedProjects: [ml-americas, ml-europe]
  # These are the default. The SDK also derives a run ID for RayJob and LeaderWorkerSet.
  kinds: [JobSet, TrainJob]
  # In kubectl's syntax. Without them, every run of those kinds is exported.
  jobSetSelector: team in (vision, speech)
  namespaceSelector: environment!=test
  # Where to file runs other than in the worker's own project and region. The first match counts.
  destinations:
  - from: {cluster: worker-a, project: ml-americas, region: us-east5}
    to: {project: ml-americas, region: us-east4}
  impersonateServiceAccount: runhub-export@ml-control.iam.gserviceaccount.com
  # The rest are the defaults.
  createAfter: 2m
  closeDeadline: 1d
  endpoint: https://hypercomputecluster.googleapis.com/v1alpha
