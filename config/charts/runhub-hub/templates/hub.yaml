{{- $hub := dict "root" . "name" "runhub-hub" }}
{{- $fixed := dict "apiVersion" "runhub.dev/v1alpha1" "kind" "HubConfig" "leaderElection" (dict "namespace" .Release.Namespace) }}
{{- $config := merge $fixed (deepCopy (default dict .Values.config)) }}
{{- $files := list (dict "configMap" (dict "name" $hub.name)) }}
{{- with .Values.kubeconfigSecret }}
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
  "args" (list "hub" "--config=/etc/runhub/hub.yaml")
  "annotations" (dict "runhub.dev/config-checksum" (omit $config "workers" | toYaml | sha256sum))
  "volume" (dict "projected" (dict "sources" $files))) }}

{{- include "runhub.metrics" $hub }}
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
