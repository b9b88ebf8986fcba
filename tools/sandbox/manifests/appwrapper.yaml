webhooksEnabled: false
controllerManager:
  metrics: {bindAddress: "0"}
  health: {bindAddress: "0"}
  leaderElection: false
appwrapper:
  autopilot: {injectAntiAffinities: false, monitorNodes: false}
