apiVersion: kubeflow.org/v1
kind: XGBoostJob
metadata: {name: NAME, labels: {kueue.x-k8s.io/queue-name: QUEUE}}
spec:
  xgbReplicaSpecs:
    Master: {replicas: 1, restartPolicy: Never, template: {spec: {containers: [{name: xgboost, CONTAINER}]}}}
    Worker: {replicas: 1, restartPolicy: Never, template: {spec: {containers: [{name: xgboost, CONTAINER}]}}}
