{{- include "runhub.manifests" (dict "root" . "glob" "generated/manager/*") }}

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
