# See docs/kubernetes.md.

image:
  # Required. Build the Dockerfile, and push the image to your registry.
  repository: ''
  # The chart's appVersion by default. It may end in a digest, as in 0.1.0@sha256:…
  tag: ''
  pullPolicy: IfNotPresent
  # As in [{ name: registry }].
  pullSecrets: []

# Required. The name of a Secret with DATABASE_URL, TOOLGATE_SECRET_KEY and TOOLGATE_OWNER_KEY. It may also have
# REDIS_URL, TOOLGATE_WEBHOOK_SECRET, TOOLGATE_OIDC_CLIENT_SECRET and OTEL_EXPORTER_OTLP_HEADERS.
existingSecret: ''

gateway:
  replicas: 2
  # How long it serves on while Kubernetes takes it out of the Service.
  noticeSeconds: 5
  # How long calls in progress then get to finish.
  drainSeconds: 20
  service: { type: ClusterIP, port: 8080, annotations: {} }

admin:
  replicas: 1
  noticeSeconds: 5
  drainSeconds: 20
  service: { type: ClusterIP, port: 8081, annotations: {} }

worker:
  replicas: 1
  # As long as a queued call may take by default.
  drainSeconds: 600

# For the Prometheus Operator.
podMonitor:
  enabled: false
  labels: {}

# What follows is for every part. Each key may also stand under gateway, admin or worker: a map there is merged with
# the one here, and anything else replaces it.

# Settings by name. A value is text, or a map that becomes the variable's valueFrom.
env: {}
volumes: []
volumeMounts: []

resources:
  requests: { cpu: 250m, memory: 512Mi }
  limits: { memory: 1536Mi }

podSecurityContext:
  runAsNonRoot: true
  # The image's user, node.
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  seccompProfile: { type: RuntimeDefault }

securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }

serviceAccountName: ''
# Toolgate does not talk to Kubernetes. A Vault agent in the pod needs the token.
automountServiceAccountToken: false

podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []
priorityClassName: ''
