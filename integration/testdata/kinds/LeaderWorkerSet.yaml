apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata: {name: NAME, labels: {kueue.x-k8s.io/queue-name: QUEUE}}
spec:
  replicas: 1
  startupPolicy: LeaderCreated
  rolloutStrategy: {type: RollingUpdate}
  leaderWorkerTemplate:
    size: 2
    workerTemplate: {spec: {containers: [{name: main, CONTAINER}]}}
