{{- if .Values.spoke.enabled }}
{{- $args := list (print "--namespace=" .Release.Namespace) (print "--repair=" .Values.spoke.repair) }}
{{- with .Values.spoke.repairNamespaces }}
{{- $args = append $args (print "--repair-namespaces=" (join "," .)) }}
{{- end }}
{{- with .Values.spoke.sharedDomainKeys }}
{{- $args = append $args (print "--shared-domain-keys=" (join "," .)) }}
{{- end }}
{{- $rules := dict }}
{{- if eq .Values.spoke.repair "safe" }}
{{- $_ := set $rules "runhub-spoke" (.Files.Get "generated/rules/spoke-repair.yaml" | fromYamlArray) }}
{{- end }}
{{- include "runhub.manifests" (dict "root" . "glob" "generated/spoke/*" "rules" $rules) }}
{{- include "runhub.deployment" (dict "root" . "name" "runhub-spoke" "args" $args) }}
{{- include "runhub.metrics" (dict "root" . "name" "runhub-spoke") }}
{{- end }}
