# These hold 32 Neuron devices, 3 MIG slices, the 8 GPUs of a sidecar, and 2 DRA claims. A claim whose
# devices Kueue has not counted is shown as an unknown resource.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: acc-neuron
  namespace: default
  labels: {kueue.x-k8s.io/queue-name: fleet}
spec:
  replicatedJobs:
  - name: w
    replicas: 1
    template:
      spec:
        parallelism: 2
        completions: 2
        backoffLimit: 0
        template:
          spec:
            restartPolicy: Never
            containers:
            - name: main
              image: example.invalid/t
              resources:
                limits: {aws.amazon.com/neuron: 16}
          metadata:
            annotations: {sandbox.runhub.dev/duration: 20s}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: acc-mig
  namespace: default
  labels: {kueue.x-k8s.io/queue-name: fleet}
spec:
  replicatedJobs:
  - name: w
    replicas: 1
    template:
      spec:
        parallelism: 3
        completions: 3
        backoffLimit: 0
        template:
          spec:
            restartPolicy: Never
            containers:
            - name: main
              image: example.invalid/t
              resources:
                limits: {nvidia.com/mig-1g.10gb: 1}
          metadata:
            annotations: {sandbox.runhub.dev/duration: 20s}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: acc-sidecar
  namespace: default
  labels: {kueue.x-k8s.io/queue-name: fleet}
spec:
  replicatedJobs:
  - name: w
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
                limits: {cpu: 100m}
            initContainers:
            - name: server
              image: example.invalid/s
              restartPolicy: Always
              resources:
                limits: {nvidia.com/gpu: 8}
          metadata:
            annotations: {sandbox.runhub.dev/duration: 20s}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: acc-claim
  namespace: default
  labels: {kueue.x-k8s.io/queue-name: fleet}
spec:
  replicatedJobs:
  - name: w
    replicas: 1
    template:
      spec:
        parallelism: 2
        completions: 2
        backoffLimit: 0
        template:
          spec:
            restartPolicy: Never
            containers:
            - name: main
              image: example.invalid/t
              resources:
                claims:
                - {name: gpu}
            resourceClaims:
            - {name: gpu, resourceClaimTemplateName: one-gpu}
