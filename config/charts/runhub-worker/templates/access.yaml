{{- $added := list }}
{{- $notes := dict }}
{{- range $feature := list "relay" "tails" }}
{{- if get $.Values.logs $feature }}
{{- $added = concat $added ($.Files.Get (printf "generated/rules/worker-%s.yaml" $feature) | fromYamlArray) }}
{{- else }}
{{- $_ := set $notes (print "runhub.dev/log-" $feature) "false" }}
{{- end }}
{{- end }}
{{- include "runhub.manifests" (dict "root" . "glob" "generated/worker/*" "rules" (dict "runhub-hub-reader" $added) "annotations" $notes) }}
