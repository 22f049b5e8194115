# Prometheus alert rules. Each has a runbook of its name in docs/operations.md.
# They group by job and Kubernetes namespace, so let each deployment of the bridge differ in one of those.
groups:
  - name: delaybridge
    rules:
      # The job may have any name, and be shared, as kubernetes-pods is. So a bridge is also known by its
      # pods' label and, once its targets are gone, by having served its metrics within the hour.
      - alert: DelayBridgeDown
        expr: |
          max by (job, namespace) (up{job=~".*delaybridge.*"} or up{app_kubernetes_io_name="delaybridge"}) == 0
          or (max by (job, namespace) (max_over_time(delaybridge_build_info[1h])) unless max by (job, namespace) (delaybridge_build_info))
          or (absent_over_time(delaybridge_build_info[1h]) unless on () (up{job=~".*delaybridge.*"} or up{app_kubernetes_io_name="delaybridge"}))
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No instance of the bridge can be scraped, so nothing may be getting delivered.
          runbook: docs/operations.md#delaybridgedown

      - alert: DelayBridgeNotReady
        expr: delaybridge_ready == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot consume or cannot deliver."
          runbook: docs/operations.md#delaybridgenotready

      - alert: DelayBridgeRedisUnreachable
        expr: max by (job, namespace) (delaybridge_redis_up) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No instance can read Redis, so nothing is stored or delivered.
          runbook: docs/operations.md#delaybridgeredisunreachable

      - alert: DelayBridgeRedisFull
        expr: max by (job, namespace) (max_over_time(delaybridge_redis_full[1m])) == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Redis is at its memory limit, so new schedules wait in Kafka.
          runbook: docs/operations.md#delaybridgeredisfull

      - alert: DelayBridgeRedisEvicts
        expr: max by (job, namespace) (delaybridge_redis_evicts == 1 or increase(delaybridge_redis_evicted_keys_total[1h]) > 0)
        labels: { severity: critical }
        annotations:
          summary: Redis may evict the bridge's keys, or has done so within the hour. Each eviction stops delivery for a rebuild.
          runbook: docs/operations.md#delaybridgeredisevicts

      - alert: DelayBridgeLate
        expr: max by (job, namespace) (delaybridge_oldest_overdue_seconds) > 60
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The oldest due message has waited {{ $value | humanizeDuration }}.
          runbook: docs/operations.md#delaybridgelate

      - alert: DelayBridgeSlow
        expr: histogram_quantile(0.99, sum by (job, namespace, le) (rate(delaybridge_delivery_lateness_seconds_bucket[5m]))) > 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Over one delivery in a hundred is more than a second late.
          runbook: docs/operations.md#delaybridgeslow

      - alert: DelayBridgeIntakeBehind
        expr: max by (job, namespace) (delaybridge_delivery_held) == 1 or sum by (job, namespace) (delaybridge_consumer_lag) > 100000
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Intake is behind the request topic, and delivery waits for it.
          runbook: docs/operations.md#delaybridgeintakebehind

      - alert: DelayBridgeThrottled
        expr: max by (job, namespace, kind) (rate(delaybridge_throttled_seconds_total[5m])) > 0.25
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A Kafka quota holds back the bridge's {{ $labels.kind }} calls for {{ $value | humanizePercentage }} of the time.
          runbook: docs/operations.md#delaybridgethrottled

      - alert: DelayBridgeCancelsAtRisk
        expr: max by (job, namespace) (delaybridge_cancel_guard_bypassed{reason="stalled"}) == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: A request partition cannot be read, and delivery goes on without the cancels that it may hold.
          runbook: docs/operations.md#delaybridgecancelsatrisk

      # A broker aborts most within a minute, which "for" would miss.
      - alert: DelayBridgeOpenTransaction
        expr: max by (job, namespace, topic, partition) (max_over_time(delaybridge_open_transaction_seconds[5m])) > 10
        labels: { severity: warning }
        annotations:
          summary: A producer's transaction has hidden requests and cancels on {{ $labels.topic }}/{{ $labels.partition }} for {{ $value | humanizeDuration }}.
          runbook: docs/operations.md#delaybridgeopentransaction

      - alert: DelayBridgeTargetFailing
        expr: sum by (job, namespace, target) (rate(delaybridge_deliveries_total{result="retried"}[2m])) > 0
        for: 3m
        labels: { severity: warning }
        annotations:
          summary: Deliveries to {{ $labels.target }} fail and are being retried.
          runbook: docs/operations.md#delaybridgetargetfailing

      # A series may begin with its first event, which increase() does not see; hence "unless … offset".
      - alert: DelayBridgeDeadLetters
        expr: |
          sum by (job, namespace, code) (
            increase(delaybridge_dead_letters_total[15m]) > 0
            or (delaybridge_dead_letters_total > 0 unless delaybridge_dead_letters_total offset 15m)
          )
        labels: { severity: warning }
        annotations:
          summary: There are new dead letters with the code {{ $labels.code }}.
          runbook: docs/operations.md#delaybridgedeadletters

      - alert: DelayBridgeEventsDropped
        expr: sum by (job, namespace) (increase(delaybridge_events_total{result="dropped"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Events are being dropped, so histories have gaps and cancels may get no result.
          runbook: docs/operations.md#delaybridgeeventsdropped

      - alert: DelayBridgeRebalancing
        expr: max by (job, namespace) (increase(delaybridge_generations_total[15m])) > 20
        labels: { severity: warning }
        annotations:
          summary: The consumer group keeps rebalancing, and each time pauses delivery.
          runbook: docs/operations.md#delaybridgerebalancing

      - alert: DelayBridgeRedisLostData
        expr: |
          max by (job, namespace) (
            increase(delaybridge_redis_rollbacks_total[30m]) > 0
            or (delaybridge_redis_rollbacks_total > 0 unless delaybridge_redis_rollbacks_total offset 30m)
            or delaybridge_rebuilding == 1
          )
        labels: { severity: warning }
        annotations:
          summary: Redis lost data, and the bridge rebuilds it from Kafka.
          runbook: docs/operations.md#delaybridgeredislostdata

      # A change has its snapshot within a quarter of the retention, and needs it by the end.
      - alert: DelayBridgeSnapshotsBehind
        expr: max by (job, namespace) (delaybridge_oldest_unsaved_seconds) / min by (job, namespace) (delaybridge_request_retention_seconds) > 0.5
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: A change has had no snapshot for {{ $value | humanizePercentage }} of the requests' retention. Past all of it, Kafka cannot bring the change back.
          runbook: docs/operations.md#delaybridgesnapshotsbehind

      - alert: DelayBridgeRequestsLost
        expr: |
          sum by (job, namespace, topic) (
            increase(delaybridge_offsets_lost_total[1h]) > 0
            or (delaybridge_offsets_lost_total > 0 unless delaybridge_offsets_lost_total offset 1h)
          )
        labels: { severity: critical }
        annotations:
          summary: Requests were needed that {{ $labels.topic }} no longer holds.
          runbook: docs/operations.md#delaybridgerequestslost
