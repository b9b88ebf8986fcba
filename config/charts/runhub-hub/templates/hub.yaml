{{- $hub := dict "root" . "name" "runhub-hub" }}
{{- $fixed := dict "apiVersion" "runhub.dev/v1alpha1" "kind" "HubConfig" "leaderElection" (dict "namespace" .Release.Namespace) }}
{{- $defaults := dict "server" (dict "url" (printf "https://runhub-api.%s.svc" .Release.Namespace)) }}
{{- $config := merge $fixed (deepCopy (default dict .Values.config)) $defaults }}
{{- /* A release that is upgraded with --reuse-values has none of the values that came later. */}}
{{- $storage := default dict .Values.storage }}
{{- $service := default dict .Values.service }}
{{- $claim := dict }}
{{- if not (dig "history" "postgres" "urlFile" "" $config) }}
{{- $claim = dict "accessModes" (list "ReadWriteOnce") "resources" (dict "requests" (dict "storage" (default "10Gi" $storage.size))) }}
{{- with $storage.className }}{{ $_ := set $claim "storageClassName" . }}{{ end }}
{{- end }}
{{- $files := list (dict "configMap" (dict "name" $hub.name)) }}
{{- range compact (prepend (default list .Values.secrets) .Values.kubeconfigSecret) }}
{{- $files = append $files (dict "secret" (dict "name" .)) }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "runhub.metadata" $hub | nindent 2 }}
data:
  hub.yaml: |
    {{- toYaml $config | nindent 4 }}

{{- /* A running hub applies changes to workers itself, so they are left out of the checksum. */}}
{{- include "runhub.deployment" (dict "root" . "name" $hub.name
  "args" (list "hub" "--config=/etc/runhub/hub.yaml" "--serve-address=:8443") "port" 8443 "claim" $claim
  "annotations" (dict "runhub.dev/config-checksum" (omit $config "workers" | toYaml | sha256sum))
  "volume" (dict "projected" (dict "sources" $files))) }}

{{- include "runhub.metrics" $hub }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "runhub.metadata" (dict "root" . "name" "runhub-api") | nindent 2 }}
  {{- with $service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ default "ClusterIP" $service.type }}
  # The pages of one list then come from one replica's history.
  sessionAffinity: ClientIP
  selector: {app.kubernetes.io/name: {{ $hub.name }}}
  ports:
  - {name: https, port: 443, targetPort: https}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "runhub.metadata" $hub | nindent 2 }}
spec:
  maxUnavailable: 1
  # A hub that cannot start must not hold up a node's upgrade.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: {{ $hub.name }}}
