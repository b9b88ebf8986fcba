apiVersion: workload.codeflare.dev/v1beta2
kind: AppWrapper
metadata:
  name: NAME
  labels: {kueue.x-k8s.io/queue-name: QUEUE}
  annotations: {workload.codeflare.dev.appwrapper/retryLimit: "0", workload.codeflare.dev.appwrapper/failureGracePeriodDuration: 0s}
spec:
  components:
  - template:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: NAME}
      spec:
        parallelism: 2
        completions: 2
        backoffLimit: 0
        template: {spec: {restartPolicy: Never, containers: [{name: main, CONTAINER}]}}
