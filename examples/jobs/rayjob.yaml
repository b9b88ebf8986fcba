apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: search
  labels:
    kueue.x-k8s.io/queue-name: fleet
    team: speech
spec:
  entrypoint: python search.py
  submissionMode: HTTPMode
  # Kueue needs this, so that the quota is given back.
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
          - name: head
            image: registry.example.com/trainer:1.0
            resources:
              limits: {cpu: 1, nvidia.com/gpu: 1}
    workerGroupSpecs:
    - groupName: workers
      replicas: 1
      minReplicas: 1
      maxReplicas: 1
      rayStartParams: {}
      template:
        spec:
          containers:
          - name: worker
            image: registry.example.com/trainer:1.0
            resources:
              limits: {cpu: 1, nvidia.com/gpu: 1}
