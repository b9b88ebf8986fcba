apiVersion: v1
kind: Pod
metadata:
  generateName: NAME-
  labels: {kueue.x-k8s.io/queue-name: QUEUE, kueue.x-k8s.io/pod-group-name: NAME}
  annotations: {kueue.x-k8s.io/pod-group-total-count: "2"}
spec: {restartPolicy: Never, containers: [{name: main, CONTAINER}]}
---
apiVersion: v1
kind: Pod
metadata:
  generateName: NAME-
  labels: {kueue.x-k8s.io/queue-name: QUEUE, kueue.x-k8s.io/pod-group-name: NAME}
  annotations: {kueue.x-k8s.io/pod-group-total-count: "2"}
spec: {restartPolicy: Never, containers: [{name: main, CONTAINER}]}
