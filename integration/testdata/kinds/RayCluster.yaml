apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: NAME, labels: {kueue.x-k8s.io/queue-name: QUEUE}}
spec:
  headGroupSpec: {rayStartParams: {}, template: {spec: {containers: [{name: head, CONTAINER}]}}}
  workerGroupSpecs:
  - {groupName: workers, replicas: 1, minReplicas: 1, maxReplicas: 1, rayStartParams: {}, template: {spec: {containers: [{name: worker, CONTAINER}]}}}
