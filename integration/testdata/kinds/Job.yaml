apiVersion: batch/v1
kind: Job
metadata: {name: NAME, labels: {kueue.x-k8s.io/queue-name: QUEUE}}
spec:
  parallelism: 2
  completions: 2
  backoffLimit: 0
  template: {spec: {restartPolicy: Never, containers: [{name: main, CONTAINER}]}}
