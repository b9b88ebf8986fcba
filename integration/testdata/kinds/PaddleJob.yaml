apiVersion: kubeflow.org/v1
kind: PaddleJob
metadata: {name: NAME, labels: {kueue.x-k8s.io/queue-name: QUEUE}}
spec:
  paddleReplicaSpecs:
    Worker: {replicas: 2, restartPolicy: Never, template: {spec: {containers: [{name: paddle, CONTAINER}]}}}
