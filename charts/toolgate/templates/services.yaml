{{- range $name := list "gateway" "admin" }}
{{- $part := dict "root" $ "name" $name }}
{{- $service := (get $.Values $name).service }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "toolgate.name" $ }}-{{ $name }}
  labels: {{- include "toolgate.labels" $part | nindent 4 }}
  annotations: {{ toJson $service.annotations }}
spec:
  type: {{ $service.type }}
  selector: {{- include "toolgate.selector" $part | nindent 4 }}
  ports:
    - { name: http, port: {{ int $service.port }}, targetPort: http }
{{- end }}
