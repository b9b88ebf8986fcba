{{- /* kwok has templates of its own, so ours are rendered first and theirs are quoted. */ -}}
{{- define "exit" }}
  next:
    statusTemplate: |
      {{ . }}
      {{`phase: {{ if eq $code "0" }}Succeeded{{ else }}Failed{{ end }}
      conditions:
      - {type: Ready, status: "False", reason: PodCompleted}
      containerStatuses:
      {{ range .spec.containers }}
      - name: {{ .name | Quote }}
        image: {{ .image | Quote }}
        ready: false
        restartCount: 0
        state:
          running: null
          terminated:
            exitCode: {{ $code }}
            reason: {{ if $reason }}{{ $reason | Quote }}{{ else if eq $code "0" }}Completed{{ else }}Error{{ end }}
            message: {{ $message | Quote }}
            finishedAt: {{ Now | Quote }}
      {{ end }}`}}
{{- end -}}
# A pod with a duration ends after it, with the exit code that it asks for.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-finish}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
    - {key: .status.phase, operator: In, values: [Running]}
    - {key: '.metadata.annotations["{{.Duration}}"]', operator: Exists}
  delay:
    durationMilliseconds: 0
    durationFrom: {expressionFrom: '.metadata.annotations["{{.Duration}}"]'}
  {{- template "exit" (printf `{{ $said := .metadata.annotations }}{{ $code := or (index $said %q) "0" }}{{ $reason := or (index $said %q) "" }}{{ $message := or (index $said %q) "" }}` .ExitCode .Reason .Message) }}
---
# A deleted pod first fails as if by SIGTERM. kwok's own stage skips that, and a Job with a
# podFailurePolicy would then never replace the pod.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-terminate}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: Exists}
    - {key: .status.phase, operator: In, values: [Pending, Running]}
  {{- template "exit" `{{ $code := "143" }}{{ $reason := "" }}{{ $message := "" }}` }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-remove}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: Exists}
    - {key: .status.phase, operator: In, values: [Succeeded, Failed]}
  next: {delete: true}
