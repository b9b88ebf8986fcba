# One hub on a VM, with a kubeconfig for each cluster beside this file. Its history is in SQLite.
apiVersion: runhub.dev/v1alpha1
kind: HubConfig

manager:
  kubeconfig: manager.kubeconfig
# Each name is that of a MultiKueueCluster.
workers:
- {name: worker-a, kubeconfig: worker-a.kubeconfig}
- {name: worker-b, kubeconfig: worker-b.kubeconfig}

teamLabels: [team]
prices:
  currency: USD
  accelerators: {nvidia-h100-80gb: 11.06}
