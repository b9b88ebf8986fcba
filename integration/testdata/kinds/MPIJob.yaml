apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata: {name: NAME, labels: {kueue.x-k8s.io/queue-name: QUEUE}}
spec:
  runPolicy: {backoffLimit: 0}
  mpiReplicaSpecs:
    Launcher: {replicas: 1, restartPolicy: Never, template: {spec: {containers: [{name: main, CONTAINER}]}}}
    Worker: {replicas: 1, template: {spec: {containers: [{name: main, CONTAINER}]}}}
