# This is Starting for as long as only its head is ready. The Job that does the work fits on no node.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: head-only
  namespace: default
  labels: {kueue.x-k8s.io/queue-name: fleet}
spec:
  replicatedJobs:
  - name: head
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
  - name: chips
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
            nodeSelector: {cloud.google.com/gke-nodepool: absent}
