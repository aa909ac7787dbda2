# Needs four secrets in the environment or in .env: see docs/operations.md.

x-toolgate: &toolgate
  build: .
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  # The sum of the notice, the drain and five seconds more.
  stop_grace_period: ${TOOLGATE_NOTICE_SECONDS:-5}s${TOOLGATE_DRAIN_SECONDS:-20}s5s
  volumes:
    - type: bind
      source: ${TOOLGATE_STDIO_FILE:-/dev/null}
      target: /etc/toolgate-stdio
      read_only: true
    - type: bind
      source: ${TOOLGATE_SECRETS_DIR:-/dev/null}
      target: /etc/toolgate-secrets
      read_only: true
    - type: bind
      source: ${NODE_EXTRA_CA_CERTS:-/dev/null}
      target: /etc/toolgate-cas.pem
      read_only: true
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
  environment: &environment
    DATABASE_URL: postgres://toolgate:${POSTGRES_PASSWORD:?Set it to the output of openssl rand -hex 24}@postgres/toolgate
    REDIS_URL: redis://:${REDIS_PASSWORD:?Set it to the output of openssl rand -hex 24}@redis
    TOOLGATE_SECRET_KEY: ${TOOLGATE_SECRET_KEY:?Set it to the output of openssl rand -base64 32}
    # Reachable inside the compose network only: this port is not published.
    TOOLGATE_METRICS_HOST: 0.0.0.0
    TOOLGATE_METRICS_PORT: '9464'
    # Optional: an empty one counts as not set.
    TOOLGATE_STDIO_FILE: ${TOOLGATE_STDIO_FILE:+/etc/toolgate-stdio}
    TOOLGATE_SECRETS_DIR: ${TOOLGATE_SECRETS_DIR:+/etc/toolgate-secrets}
    NODE_EXTRA_CA_CERTS: ${NODE_EXTRA_CA_CERTS:+/etc/toolgate-cas.pem}
    HTTP_PROXY: ${HTTP_PROXY:-}
    HTTPS_PROXY: ${HTTPS_PROXY:-}
    NO_PROXY: ${NO_PROXY:-}
    TOOLGATE_URL: ${TOOLGATE_URL:-}
    TOOLGATE_ADMIN_URL: ${TOOLGATE_ADMIN_URL:-}
    TOOLGATE_DENY_RANGES: ${TOOLGATE_DENY_RANGES:-}
    TOOLGATE_ALLOWED_HOSTS: ${TOOLGATE_ALLOWED_HOSTS:-}
    TOOLGATE_RETENTION_DAYS: ${TOOLGATE_RETENTION_DAYS:-}
    TOOLGATE_LOG_LEVEL: ${TOOLGATE_LOG_LEVEL:-}
    TOOLGATE_NOTICE_SECONDS: ${TOOLGATE_NOTICE_SECONDS:-}
    TOOLGATE_DRAIN_SECONDS: ${TOOLGATE_DRAIN_SECONDS:-}
    TOOLGATE_WEBHOOK_URL: ${TOOLGATE_WEBHOOK_URL:-}
    TOOLGATE_WEBHOOK_SECRET: ${TOOLGATE_WEBHOOK_SECRET:-}
    TOOLGATE_OIDC_ISSUER: ${TOOLGATE_OIDC_ISSUER:-}
    TOOLGATE_OIDC_AUDIENCE: ${TOOLGATE_OIDC_AUDIENCE:-}
    TOOLGATE_OIDC_CLIENT_ID: ${TOOLGATE_OIDC_CLIENT_ID:-}
    TOOLGATE_OIDC_SUBJECT_CLAIM: ${TOOLGATE_OIDC_SUBJECT_CLAIM:-}
    TOOLGATE_OIDC_SCOPES: ${TOOLGATE_OIDC_SCOPES:-}
    OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT:-}
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: ${OTEL_EXPORTER_OTLP_TRACES_ENDPOINT:-}
    OTEL_EXPORTER_OTLP_HEADERS: ${OTEL_EXPORTER_OTLP_HEADERS:-}
    OTEL_EXPORTER_OTLP_TRACES_HEADERS: ${OTEL_EXPORTER_OTLP_TRACES_HEADERS:-}
    OTEL_EXPORTER_OTLP_PROTOCOL: ${OTEL_EXPORTER_OTLP_PROTOCOL:-}
    OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: ${OTEL_EXPORTER_OTLP_TRACES_PROTOCOL:-}
    OTEL_RESOURCE_ATTRIBUTES: ${OTEL_RESOURCE_ATTRIBUTES:-}
    OTEL_SERVICE_NAME: ${OTEL_SERVICE_NAME:-}
    OTEL_TRACES_SAMPLER: ${OTEL_TRACES_SAMPLER:-}
    OTEL_TRACES_SAMPLER_ARG: ${OTEL_TRACES_SAMPLER_ARG:-}
    OTEL_TRACES_EXPORTER: ${OTEL_TRACES_EXPORTER:-}
    OTEL_SDK_DISABLED: ${OTEL_SDK_DISABLED:-}

# Only the admin API is given the owner's key, so it must be the first to set the database up.
x-after-admin: &after-admin
  depends_on:
    admin: { condition: service_healthy }

x-check: &check
  interval: 5s
  timeout: 5s
  retries: 5
  start_period: 30s

services:
  gateway:
    <<: [*after-admin, *toolgate]
    command: [start, --only, gateway]
    ports: ['127.0.0.1:${TOOLGATE_PORT:-8080}:8080']
    healthcheck:
      <<: *check
      test: [CMD, node, -e, "fetch('http://127.0.0.1:8080/readyz').then((r) => process.exit(r.ok ? 0 : 1))"]

  admin:
    <<: *toolgate
    command: [start, --only, admin]
    ports: ['127.0.0.1:${TOOLGATE_ADMIN_PORT:-8081}:8081']
    environment:
      <<: *environment
      TOOLGATE_OWNER_KEY: ${TOOLGATE_OWNER_KEY:?Set it to the output of openssl rand -hex 24}
      TOOLGATE_OIDC_CLIENT_SECRET: ${TOOLGATE_OIDC_CLIENT_SECRET:-}
      # For the address that the console shows.
      TOOLGATE_PORT: ${TOOLGATE_PORT:-}
    healthcheck:
      <<: *check
      test: [CMD, node, -e, "fetch('http://127.0.0.1:8081/readyz').then((r) => process.exit(r.ok ? 0 : 1))"]

  worker:
    <<: [*after-admin, *toolgate]
    command: [start, --only, worker]
    # As long as a queued call may take by default.
    stop_grace_period: ${TOOLGATE_DRAIN_SECONDS:-600}s30s
    environment:
      <<: *environment
      TOOLGATE_DRAIN_SECONDS: ${TOOLGATE_DRAIN_SECONDS:-600}
    healthcheck:
      <<: *check
      test: [CMD, node, -e, "fetch('http://127.0.0.1:9464/readyz').then((r) => process.exit(r.ok ? 0 : 1))"]

  # Runs only when it is named: docker compose run --rm rotate
  rotate:
    <<: *toolgate
    profiles: [rotate]
    restart: 'no'
    command: [secret, rotate]
    environment:
      <<: *environment
      TOOLGATE_NEW_SECRET_KEY: ${TOOLGATE_NEW_SECRET_KEY:-}

  postgres:
    image: postgres:18
    command: [postgres, -c, max_connections=200]
    restart: unless-stopped
    environment:
      POSTGRES_USER: toolgate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ['postgres:/var/lib/postgresql']
    healthcheck:
      <<: *check
      # Over TCP: while the image sets itself up, a temporary server answers on the socket.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, toolgate]

  redis:
    image: redis:8
    restart: unless-stopped
    command: [redis-server, --requirepass, '${REDIS_PASSWORD:?}', --maxmemory-policy, noeviction]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    healthcheck:
      <<: *check
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]

volumes:
  postgres:
