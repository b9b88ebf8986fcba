{{- include "runhub.manifests" (dict "root" . "glob" "generated/manager/*") }}

{{- if .Values.recordSubmitter }}
{{- $served := "" }}
{{- range list "v1beta1" "v1" }}
{{- if $.Capabilities.APIVersions.Has (printf "admissionregistration.k8s.io/%s/MutatingAdmissionPolicy" .) }}{{ $served = . }}{{ end }}
{{- end }}
{{- if not $served }}
{{- fail "recordSubmitter needs MutatingAdmissionPolicies, which the manager does not serve; use Kubernetes 1.36, or turn on their beta from 1.34. For helm template, add --api-versions admissionregistration.k8s.io/v1/MutatingAdmissionPolicy" }}
{{- end }}
{{- range regexSplit "(?m)^---$" (.Files.Get "generated/admission/submitter.yaml") -1 }}
{{- include "runhub.object" (dict "root" $ "object" (set (fromYaml .) "apiVersion" (print "admissionregistration.k8s.io/" $served))) }}
{{- end }}
{{- end }}

{{- with .Values.kueueSecrets }}
{{- $named := dict "name" "runhub-hub-kubeconfigs" "namespace" (dig "kueue" "namespace" "kueue-system" (default dict $.Values.config)) }}
{{- $group := "rbac.authorization.k8s.io" }}
{{- include "runhub.object" (dict "root" $ "object" (dict
  "apiVersion" (print $group "/v1") "kind" "Role" "metadata" (deepCopy $named)
  "rules" (list (dict "apiGroups" (list "") "resources" (list "secrets") "verbs" (list "get") "resourceNames" (sortAlpha .))))) }}
{{- include "runhub.object" (dict "root" $ "object" (dict
  "apiVersion" (print $group "/v1") "kind" "RoleBinding" "metadata" (deepCopy $named)
  "roleRef" (dict "apiGroup" $group "kind" "Role" "name" $named.name)
  "subjects" (list (dict "kind" "ServiceAccount" "name" "runhub-hub" "namespace" $.Release.Namespace)))) }}
{{- end }}
