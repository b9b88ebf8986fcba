{{- include "runhub.manifests" (dict "root" . "glob" "generated/worker/*") }}
