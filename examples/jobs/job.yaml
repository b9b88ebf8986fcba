apiVersion: batch/v1
kind: Job
metadata:
  name: score
  labels:
    kueue.x-k8s.io/queue-name: fleet
    team: speech
spec:
  backoffLimit: 0
  template:
    metadata:
      annotations:
        # No container runs in the sandbox, so this says how long the pod takes there.
        sandbox.runhub.dev/duration: 3s
    spec:
      restartPolicy: Never
      nodeSelector:
        cloud.google.com/gke-accelerator: nvidia-h100-80gb
      containers:
      - name: scorer
        image: registry.example.com/trainer:1.0
        resources:
          limits: {cpu: 1, nvidia.com/gpu: 1}
