# This holds 8 GPUs at any time, since its second stage begins only when the first has completed.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: serial
  namespace: default
  labels: {kueue.x-k8s.io/queue-name: fleet}
spec:
  replicatedJobs:
  - name: train
    replicas: 1
    template:
      spec:
        parallelism: 1
        completions: 1
        backoffLimit: 0
        template:
          spec:
            restartPolicy: Never
            containers:
            - name: main
              image: example.invalid/t
              resources:
                limits: {nvidia.com/gpu: 8}
          metadata:
            annotations: {sandbox.runhub.dev/duration: 20s}
  - name: eval
    replicas: 1
    template:
      spec:
        parallelism: 1
        completions: 1
        backoffLimit: 0
        template:
          spec:
            restartPolicy: Never
            containers:
            - name: main
              image: example.invalid/t
              resources:
                limits: {nvidia.com/gpu: 8}
          metadata:
            annotations: {sandbox.runhub.dev/duration: 20s}
    dependsOn:
    - {name: train, status: Complete}
