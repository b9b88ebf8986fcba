apiVersion: kubeflow.org/v1
kind: JAXJob
metadata: {name: NAME, labels: {kueue.x-k8s.io/queue-name: QUEUE}}
spec:
  jaxReplicaSpecs:
    Worker: {replicas: 2, restartPolicy: Never, template: {spec: {containers: [{name: jax, CONTAINER}]}}}
