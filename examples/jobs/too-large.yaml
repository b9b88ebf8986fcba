# This Job asks for more GPUs than the sandbox's queue has, so it waits for ever.
apiVersion: batch/v1
kind: Job
metadata:
  name: too-large
  labels:
    kueue.x-k8s.io/queue-name: fleet
    team: speech
spec:
  parallelism: 200
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: trainer
        image: registry.example.com/trainer:1.0
        resources:
          limits: {cpu: 1, nvidia.com/gpu: 8}
