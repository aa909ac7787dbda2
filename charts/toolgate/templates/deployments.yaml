{{- range $name := list "gateway" "admin" "worker" }}
{{- $values := mergeOverwrite (deepCopy $.Values) (deepCopy (get $.Values $name)) }}
{{- /* A part's variable replaces a shared one whole, or it could have two sources. */}}
{{- range $key, $value := (get $.Values $name).env }}{{ $_ := set $values.env $key $value }}{{ end }}
{{- include "toolgate.dropNulls" (pick $values "resources" "securityContext" "podSecurityContext" "affinity") }}
{{- $part := dict "root" $ "name" $name "values" $values }}
{{- $port := get (dict "gateway" 8080 "admin" 8081) $name }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "toolgate.name" $ }}-{{ $name }}
  labels: {{- include "toolgate.labels" $part | nindent 4 }}
spec:
  {{- if hasKey $values "replicas" }}
  replicas: {{ int $values.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: {{- include "toolgate.selector" $part | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "toolgate.labels" $part | fromYaml) $values.podLabels | toYaml | nindent 8 }}
      annotations: {{ toJson $values.podAnnotations }}
    spec:
      # A Service named toolgate-admin would otherwise set TOOLGATE_ADMIN_PORT to its address.
      enableServiceLinks: false
      # After the drain, it records the calls that it had to cut and closes its connections.
      terminationGracePeriodSeconds: {{ add $values.noticeSeconds $values.drainSeconds 40 }}
      automountServiceAccountToken: {{ $values.automountServiceAccountToken }}
      securityContext: {{- toYaml $values.podSecurityContext | nindent 8 }}
      imagePullSecrets: {{ toJson $values.image.pullSecrets }}
      {{- range $key := list "serviceAccountName" "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- with get $values $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      containers:
        - name: {{ $name }}
          image: "{{ required "Set image.repository to where you pushed the image." $values.image.repository }}:{{ $values.image.tag | default $.Chart.AppVersion }}"
          imagePullPolicy: {{ $values.image.pullPolicy }}
          args: [start, --only, {{ $name }}]
          env: {{- include "toolgate.env" $part | trim | nindent 12 }}
          ports:
            {{- with $port }}
            - { name: http, containerPort: {{ . }} }
            {{- end }}
            - { name: metrics, containerPort: 9464 }
          # It listens once the database is migrated, which may wait for a backup to end.
          startupProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 900
          # Not /readyz: a restart does not bring Postgres back.
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            {{- if eq $name "admin" }}
            # The console stays reachable while Postgres takes no writes, and says why.
            httpGet: { path: /healthz, port: http }
            {{- else }}
            httpGet: { path: /readyz, port: {{ $port | empty | ternary "metrics" "http" }} }
            {{- end }}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          resources: {{- toYaml $values.resources | nindent 12 }}
          securityContext: {{- toYaml $values.securityContext | nindent 12 }}
          volumeMounts: {{- prepend (default list $values.volumeMounts) (dict "name" "tmp" "mountPath" "/tmp") | toYaml | nindent 12 }}
      volumes: {{- prepend (default list $values.volumes) (dict "name" "tmp" "emptyDir" (dict "sizeLimit" "256Mi")) | toYaml | nindent 8 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "toolgate.name" $ }}-{{ $name }}
  labels: {{- include "toolgate.labels" $part | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "toolgate.selector" $part | nindent 6 }}
{{- end }}
