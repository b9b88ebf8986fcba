apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: ddp
  labels:
    kueue.x-k8s.io/queue-name: fleet
    team: speech
spec:
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      restartPolicy: Never
      template:
        spec:
          containers:
          - name: pytorch
            image: registry.example.com/trainer:1.0
            resources:
              limits: {cpu: 1, nvidia.com/gpu: 1}
    Worker:
      replicas: 1
      restartPolicy: Never
      template:
        spec:
          containers:
          - name: pytorch
            image: registry.example.com/trainer:1.0
            resources:
              limits: {cpu: 1, nvidia.com/gpu: 1}
