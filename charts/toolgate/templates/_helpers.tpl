{{/* Short enough for a part's name to follow within 63 characters. */}}
{{- define "toolgate.name" -}}
{{- ternary .Release.Name (printf "%s-toolgate" .Release.Name) (contains "toolgate" .Release.Name) | trunc 55 | trimSuffix "-" -}}
{{- end -}}

{{/* These two take the chart's root, and the name of a part where there is one. */}}
{{- define "toolgate.selector" -}}
app.kubernetes.io/name: toolgate
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
{{- with .name }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end -}}

{{- define "toolgate.labels" -}}
{{ include "toolgate.selector" . }}
app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .root.Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .root.Chart.Name .root.Chart.Version | replace "+" "_" }}
{{- end -}}

{{/* A part's variables. It takes the part's name and its merged values. */}}
{{- define "toolgate.env" -}}
{{- $secret := required "Set existingSecret to the name of a Secret with DATABASE_URL, TOOLGATE_SECRET_KEY and TOOLGATE_OWNER_KEY." .values.existingSecret }}
{{- $isOptional := dict "DATABASE_URL" false "TOOLGATE_SECRET_KEY" false "REDIS_URL" true "TOOLGATE_WEBHOOK_SECRET" true "OTEL_EXPORTER_OTLP_HEADERS" true }}
{{- if eq .name "admin" }}
  {{- $_ := set $isOptional "TOOLGATE_OWNER_KEY" false }}
  {{- $_ := set $isOptional "TOOLGATE_OIDC_CLIENT_SECRET" true }}
{{- end }}
{{- $env := dict "TOOLGATE_HOST" "0.0.0.0" "TOOLGATE_METRICS_HOST" "0.0.0.0" }}
{{- range $key, $optional := $isOptional }}
  {{- $_ := set $env $key (dict "secretKeyRef" (dict "name" $secret "key" $key "optional" $optional)) }}
{{- end }}
{{- $fixed := dict "TOOLGATE_PORT" 8080 "TOOLGATE_ADMIN_PORT" 8081 "TOOLGATE_METRICS_PORT" 9464 "TOOLGATE_NOTICE_SECONDS" (int .values.noticeSeconds) "TOOLGATE_DRAIN_SECONDS" (int .values.drainSeconds) }}
{{- range $key, $value := .values.env }}
  {{- if hasKey $fixed $key }}
    {{- fail (printf "env cannot have %s, since the probes and the grace period depend on it. Set service.port, noticeSeconds or drainSeconds of a part." $key) }}
  {{- end }}
  {{- $_ := set $env $key $value }}
{{- end }}
{{- /* References come first, so that a value can use one as $(NAME). */}}
{{- range $key, $value := $env }}
{{- if kindIs "map" $value }}
- name: {{ $key | quote }}
  valueFrom: {{ toJson $value }}
{{- end }}
{{- end }}
{{- range $key, $value := merge $fixed $env }}
{{- if not (or (kindIs "map" $value) (kindIs "invalid" $value)) }}
- name: {{ $key | quote }}
  value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}
{{- end }}
{{- end }}
{{- end -}}

{{/* Removes each null from a map and the maps in it. Helm does that only for keys of values.yaml, so not under a part. */}}
{{- define "toolgate.dropNulls" -}}
{{- range $key, $value := . }}
  {{- if kindIs "invalid" $value }}{{ $_ := unset $ $key }}
  {{- else if kindIs "map" $value }}{{ include "toolgate.dropNulls" $value }}
  {{- end }}
{{- end }}
{{- end -}}
