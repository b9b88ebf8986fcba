# Two hubs in pods on the manager, for hundreds of GKE workers. The files are in a Secret beside this one.
apiVersion: runhub.dev/v1alpha1
kind: HubConfig

# The hubs find every worker in these projects, and reach it with their own Google identity.
google:
  projects: [ml-americas, ml-europe]
connections:
  probeInterval: 20s

# Both hubs share one history. The manager then need not keep finished MLRuns for long.
history:
  postgres: {urlFile: postgres-url}
  retention: 2555d
retention: 7d

server:
  url: https://runhub.example.com
  certFile: tls.crt
  keyFile: tls.key
  oidc:
    issuerURL: https://accounts.example.com
    clientID: runhub
    clientSecretFile: oidc-secret
    usernameClaim: email
    groupsClaim: groups

teamLabels: [team, cost-center]
prices:
  currency: USD
  accelerators: {nvidia-h100-80gb: 11.06, tpu-v6e-slice: 2.7}
  cpu: 0.03

notifications:
- {name: ops, format: Slack, urlFile: ops-url, events: [Stray, SuspectNode]}
- {name: research, format: Slack, urlFile: research-url, events: [Failed, Stuck], optInNamespaces: ["*"]}
