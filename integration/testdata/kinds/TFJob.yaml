apiVersion: kubeflow.org/v1
kind: TFJob
metadata: {name: NAME, labels: {kueue.x-k8s.io/queue-name: QUEUE}}
spec:
  tfReplicaSpecs:
    Worker: {replicas: 2, restartPolicy: Never, template: {spec: {containers: [{name: tensorflow, CONTAINER}]}}}
