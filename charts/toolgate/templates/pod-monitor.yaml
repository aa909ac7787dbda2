{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "toolgate.name" . }}
  labels: {{- merge (include "toolgate.labels" (dict "root" .) | fromYaml) .Values.podMonitor.labels | toYaml | nindent 4 }}
spec:
  # The alert rules expect the job name toolgate.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "toolgate.selector" (dict "root" .) | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
{{- end }}
