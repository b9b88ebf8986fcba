apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata: {name: NAME, labels: {kueue.x-k8s.io/queue-name: QUEUE}}
spec:
  pytorchReplicaSpecs:
    Master: {replicas: 1, restartPolicy: Never, template: {spec: {containers: [{name: pytorch, CONTAINER}]}}}
    Worker: {replicas: 1, restartPolicy: Never, template: {spec: {containers: [{name: pytorch, CONTAINER}]}}}
