# Two pods with four GPUs each. Only the queue's label is needed; runhub records the job without any change to it.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: train
  labels:
    kueue.x-k8s.io/queue-name: fleet
    team: speech
  annotations:
    # With this, runhub can estimate the work that an interruption undoes.
    runhub.dev/checkpoint-interval: 30m
spec:
  replicatedJobs:
  - name: workers
    template:
      spec:
        parallelism: 2
        completions: 2
        backoffLimit: 0
        template:
          spec:
            restartPolicy: Never
            nodeSelector:
              cloud.google.com/gke-accelerator: nvidia-h100-80gb
            containers:
            - name: trainer
              image: registry.example.com/trainer:1.0
              resources:
                limits: {cpu: 1, nvidia.com/gpu: 4}
