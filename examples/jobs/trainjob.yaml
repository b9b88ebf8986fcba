apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: tune
  labels:
    kueue.x-k8s.io/queue-name: fleet
    team: speech
spec:
  runtimeRef:
    # Name one of your own ClusterTrainingRuntimes. `make sandbox TRAINER=1` has this one.
    name: sandbox
  trainer:
    numNodes: 1
