{{/* Copied from config/charts/runhub-hub/templates/_shared.tpl by make generate. DO NOT EDIT. */}}
{{/*
Both charts use these. Edit runhub-hub's copy, and run make generate.
Each takes a dict, whose root is the chart's context and whose name is the program's.
*/}}

{{/*
runhub.manifests renders the files that match glob as `runhub install` would apply them. They are
templates, and not in crds/, because Helm never upgrades what is there. It optionally takes
rules, which has further rules for ClusterRoles by their names, and annotations for all ClusterRoles.
*/}}
{{- define "runhub.manifests" }}
{{- range $path, $_ := .root.Files.Glob .glob }}
{{- $text := $.root.Files.Get $path | replace ": runhub-system" (printf ": %q" $.root.Release.Namespace) }}
{{- range regexSplit "(?m)^---$" $text -1 }}
{{- $object := fromYaml . }}
{{- if $object.Error }}{{ fail (printf "%s: %s" $path $object.Error) }}{{ end }}
{{- if eq (default "" $object.kind) "ClusterRole" }}
{{- with get (default dict $.rules) $object.metadata.name }}
{{- $_ := set $object "rules" (concat $object.rules .) }}
{{- end }}
{{- with $.annotations }}
{{- $_ := set $object.metadata "annotations" . }}
{{- end }}
{{- end }}
{{- if and $object.kind (ne $object.kind "Namespace") }}
{{- include "runhub.object" (dict "root" $.root "object" $object) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/* runhub.object renders one shipped object. A binding of the hub's is repeated for the subjects. */}}
{{- define "runhub.object" }}
{{- $values := .root.Values }}
{{- $object := .object }}
{{- $added := dict "labels" (dict "app.kubernetes.io/part-of" "runhub") }}
{{- if eq $object.kind "CustomResourceDefinition" }}
{{- /* Deleting a CRD deletes the history, so neither Helm nor Config Sync may. */}}
{{- $_ := set $added "annotations" (dict "helm.sh/resource-policy" "keep" "client.lifecycle.config.k8s.io/deletion" "detach") }}
{{- else if and (eq $object.kind "ServiceAccount") $values.googleServiceAccount }}
{{- $_ := set $added "annotations" (dict "iam.gke.io/gcp-service-account" $values.googleServiceAccount) }}
{{- end }}
{{- $_ := merge $object.metadata $added }}
---
{{ toYaml $object }}
{{- if and $values.subjects (has (dict "kind" "ServiceAccount" "name" "runhub-hub" "namespace" .root.Release.Namespace) (default list $object.subjects)) }}
{{- $users := list }}
{{- range sortAlpha $values.subjects }}
{{- $users = append $users (dict "apiGroup" "rbac.authorization.k8s.io" "kind" "User" "name" .) }}
{{- end }}
{{- $_ := set $object "subjects" $users }}
{{- $_ := set $object.metadata "name" (print $object.metadata.name "-subjects") }}
{{- $_ := set $object.metadata.labels "runhub.dev/subjects" "true" }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}

{{/* The roles and the Lease have fixed names, so a cluster has one release, and no name includes it. */}}
{{- define "runhub.metadata" -}}
name: {{ .name }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- merge (include "runhub.labels" . | fromYaml) (default dict .labels) | toYaml | nindent 2 }}
{{- end }}

{{- define "runhub.labels" -}}
app.kubernetes.io/name: {{ .name }}
app.kubernetes.io/part-of: runhub
{{- end }}

{{/*
runhub.deployment also takes args, and optionally annotations, a volume for /etc/runhub, and the port of
an API. With a claim, which is the spec of one for /var/lib/runhub, it renders a StatefulSet.
*/}}
{{- define "runhub.deployment" }}
{{- $values := .root.Values }}
{{- $image := required "set image to where you pushed it; `make dist` builds it" $values.image }}
{{- if not (regexMatch ":[^/]+$" $image) }}
{{- $image = print $image ":" .root.Chart.AppVersion }}
{{- end }}
---
apiVersion: apps/v1
kind: {{ ternary "Deployment" "StatefulSet" (empty .claim) }}
metadata:
  {{- include "runhub.metadata" . | nindent 2 }}
spec:
  replicas: {{ $values.replicas }}
  # A new pod gets time to fill its caches from every cluster before an old one goes.
  minReadySeconds: 30
  {{- with .claim }}
  serviceName: {{ $.name }}
  # A replica whose disk is stuck must not keep the others from starting.
  podManagementPolicy: Parallel
  volumeClaimTemplates:
  - metadata: {name: state}
    spec:
      {{- toYaml . | nindent 6 }}
  {{- else }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  {{- end }}
  selector:
    matchLabels: {app.kubernetes.io/name: {{ .name }}}
  template:
    metadata:
      labels:
        {{- merge (include "runhub.labels" . | fromYaml) $values.podLabels | toYaml | nindent 8 }}
      {{- with merge (default dict .annotations) $values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ .name }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        {{- if .claim }}
        fsGroup: 65532
        {{- end }}
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: {{ .name }}
        image: {{ quote $image }}
        args:
        {{- concat .args (list "--metrics-bind-address=:8080" "--health-probe-bind-address=:8081") $values.extraArgs | toYaml | nindent 8 }}
        {{- $limited := (($values.resources).limits).memory }}
        {{- if or .claim $limited }}
        env:
        {{- end }}
        {{- if .claim }}
        # So that backup, restore and doctor find the history too.
        - {name: STATE_DIRECTORY, value: /var/lib/runhub}
        {{- end }}
        {{- if $limited }}
        # So that Go collects garbage before the pod runs out of memory.
        - {name: GOMEMLIMIT, valueFrom: {resourceFieldRef: {resource: limits.memory}}}
        {{- end }}
        ports:
        {{- with .port }}
        - {name: https, containerPort: {{ . }}}
        {{- end }}
        - {name: metrics, containerPort: 8080}
        - {name: health, containerPort: 8081}
        # The port opens only after the checks at start-up, which wait for the API server.
        startupProbe:
          httpGet: {path: /healthz, port: health}
          periodSeconds: 5
          failureThreshold: 60
        livenessProbe:
          httpGet: {path: /healthz, port: health}
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {path: /readyz, port: health}
          timeoutSeconds: 5
        resources:
          {{- toYaml (default dict $values.resources) | nindent 10 }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        terminationMessagePolicy: FallbackToLogsOnError
      {{- with .volume }}
        volumeMounts:
        - {name: config, mountPath: /etc/runhub, readOnly: true}
        {{- if $.claim }}
        - {name: state, mountPath: /var/lib/runhub}
        {{- end }}
      volumes:
      - name: config
        {{- toYaml . | nindent 8 }}
      {{- end }}
      topologySpreadConstraints:
      {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
      - topologyKey: {{ . }}
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys: [{{ ternary "pod-template-hash" "controller-revision-hash" (empty $.claim) }}]
        labelSelector:
          matchLabels: {app.kubernetes.io/name: {{ $.name }}}
      {{- end }}
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with get $values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
{{- end }}

{{/* runhub.metrics renders a Service, and what monitoring.kind asks for. All replicas are scraped as one job. */}}
{{- define "runhub.metrics" }}
{{- $monitoring := .root.Values.monitoring }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "runhub.metadata" . | nindent 2 }}
spec:
  # Headless, since each replica has to be scraped by itself.
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: {{ .name }}}
  ports:
  - {name: metrics, port: 8080, targetPort: metrics}
{{- if $monitoring.kind }}
{{- $operator := eq $monitoring.kind "PodMonitor" }}
---
apiVersion: {{ ternary "monitoring.coreos.com/v1" "monitoring.googleapis.com/v1" $operator }}
kind: {{ $monitoring.kind }}
metadata:
  {{- include "runhub.metadata" (dict "root" .root "name" .name "labels" $monitoring.labels) | nindent 2 }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: {{ .name }}}
  {{- if $operator }}
  jobLabel: app.kubernetes.io/name
  podMetricsEndpoints:
  - {port: metrics}
  {{- else }}
  endpoints:
  - {port: metrics, interval: 30s}
  {{- end }}
{{- end }}
{{- end }}
