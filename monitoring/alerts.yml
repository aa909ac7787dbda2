# Prometheus alert rules. docs/monitoring.md says what each metric means.
groups:
  - name: toolgate
    rules:
      - alert: ToolgateDown
        expr: up{job="toolgate"} == 0 or toolgate_ready == 0
        for: 1m
        labels: { severity: page }
        annotations:
          summary: '{{ $labels.instance }} is down, or cannot reach Postgres. Run toolgate doctor there.'

      - alert: ToolgateCannotRecord
        expr: increase(toolgate_events_total{event=~"audit_unavailable|outcome_lost"}[5m]) > 0
        labels: { severity: page }
        annotations:
          summary: '{{ $labels.instance }} could not write to Postgres ({{ $labels.event }}).'

      - alert: ToolgateCannotWrite
        expr: max by (cause) (toolgate_write_fault) > 0
        for: 30s
        labels: { severity: page }
        annotations:
          summary: 'Postgres takes no writes ({{ $labels.cause }}), so calls are refused. Run toolgate doctor.'

      - alert: ToolgateEvidenceForged
        expr: increase(toolgate_events_total{event="rows_not_sealed"}[1h]) > 0
        labels: { severity: page }
        annotations:
          summary: Something other than Toolgate wrote to the audit tables. Run toolgate audit verify.

      - alert: ToolgateShedding
        expr: rate(toolgate_events_total{event="overloaded"}[5m]) > 1
        for: 5m
        labels: { severity: page }
        annotations:
          summary: '{{ $labels.instance }} is refusing calls for lack of room. Add a gateway, or check Postgres.'

      - alert: ToolgateSealsBehind
        expr: max(toolgate_seal_lag_seconds) > 30
        for: 2m
        labels: { severity: ticket }
        annotations:
          summary: Records have waited over 30 s for a seal.

      - alert: ToolgateQueueStalled
        expr: max by (tool) (toolgate_stalled_calls) > 0
        for: 2m
        labels: { severity: page }
        annotations:
          summary: 'The queue of {{ $labels.tool }} has room, and does not move. Check the workers.'

      - alert: ToolgateQueueSlow
        expr: max(toolgate_queue_wait_seconds) > 300
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: A call has waited over 5 minutes for a worker. The console's overview says why.

      - alert: ToolgateRedisAway
        expr: sum by (instance) (increase(toolgate_events_total{event=~"redis_unavailable|enqueue_failed"}[2m])) > 0
        for: 3m
        labels: { severity: ticket }
        annotations:
          summary: '{{ $labels.instance }} gets no answer from Redis, or cannot hand jobs to the queue. Queued calls start up to a second late.'

      - alert: ToolgateToolFailing
        expr: >-
          sum by (tool) (rate(toolgate_calls_total{status=~"failed|unknown"}[10m]))
          / sum by (tool) (rate(toolgate_calls_total{status!="refused"}[10m])) > 0.2
          and sum by (tool) (increase(toolgate_calls_total{status!="refused"}[10m])) > 20
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: 'Over a fifth of the calls of {{ $labels.tool }} fail.'

      - alert: ToolgateBreakerOpen
        expr: max by (tool) (toolgate_breakers_open) > 0
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: '{{ $labels.tool }} kept failing, and has not answered since.'
