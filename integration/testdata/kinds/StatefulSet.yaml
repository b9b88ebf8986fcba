apiVersion: apps/v1
kind: StatefulSet
metadata: {name: NAME, labels: {kueue.x-k8s.io/queue-name: QUEUE}}
spec:
  replicas: 2
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: NAME}}
  template: {metadata: {labels: {app: NAME}}, spec: {containers: [{name: main, CONTAINER}]}}
