{{- if .Values.spoke.enabled }}
{{- $args := list (print "--namespace=" .Release.Namespace) (print "--repair=" .Values.spoke.repair) }}
{{- with .Values.spoke.repairNamespaces }}
{{- $args = append $args (print "--repair-namespaces=" (join "," .)) }}
{{- end }}
{{- with .Values.spoke.sharedDomainKeys }}
{{- $args = append $args (print "--shared-domain-keys=" (join "," .)) }}
{{- end }}
{{- $added := list }}
{{- if eq .Values.spoke.repair "safe" }}
{{- $added = concat $added (.Files.Get "generated/rules/spoke-repair.yaml" | fromYamlArray) }}
{{- end }}
{{- if .Values.logs.tails }}
{{- $added = concat $added (.Files.Get "generated/rules/spoke-tails.yaml" | fromYamlArray) }}
{{- else }}
{{- $args = append $args "--log-tails=false" }}
{{- end }}
{{- $rules := dict "runhub-spoke" $added }}
{{- include "runhub.manifests" (dict "root" . "glob" "generated/spoke/*" "rules" $rules) }}
{{- include "runhub.deployment" (dict "root" . "name" "runhub-spoke" "args" $args) }}
{{- include "runhub.metrics" (dict "root" . "name" "runhub-spoke") }}
{{- end }}
