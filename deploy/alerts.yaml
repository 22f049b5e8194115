# Prometheus alert rules. Each has a runbook of its name in docs/operations.md.
# They group by job, so give each deployment of the bridge a job of its own, with "delaybridge" in its name.
groups:
  - name: delaybridge
    rules:
      - alert: DelayBridgeDown
        expr: max by (job) (up{job=~".*delaybridge.*"}) == 0 or absent(up{job=~".*delaybridge.*"})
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
        expr: max by (job) (delaybridge_redis_up) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No instance can read Redis, so nothing is stored or delivered.
          runbook: docs/operations.md#delaybridgeredisunreachable

      - alert: DelayBridgeRedisFull
        expr: max by (job) (max_over_time(delaybridge_redis_full[1m])) == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Redis is at its memory limit, so requests and cancels wait in Kafka.
          runbook: docs/operations.md#delaybridgeredisfull

      - alert: DelayBridgeLate
        expr: max by (job) (delaybridge_oldest_overdue_seconds) > 60
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The oldest due message has waited {{ $value | humanizeDuration }}.
          runbook: docs/operations.md#delaybridgelate

      - alert: DelayBridgeSlow
        expr: histogram_quantile(0.99, sum by (job, le) (rate(delaybridge_delivery_lateness_seconds_bucket[5m]))) > 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: One delivery in a hundred is later than {{ $value | humanizeDuration }}.
          runbook: docs/operations.md#delaybridgeslow

      - alert: DelayBridgeIntakeBehind
        expr: max by (job) (delaybridge_delivery_held) == 1 or sum by (job) (delaybridge_consumer_lag) > 100000
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Intake is behind the request topic, and delivery waits for it.
          runbook: docs/operations.md#delaybridgeintakebehind

      - alert: DelayBridgeCancelsAtRisk
        expr: max by (job) (delaybridge_cancel_guard_bypassed{reason="stalled"}) == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: A request partition cannot be read, and delivery goes on without the cancels that it may hold.
          runbook: docs/operations.md#delaybridgecancelsatrisk

      - alert: DelayBridgeTargetFailing
        expr: sum by (job, target) (rate(delaybridge_deliveries_total{result="retried"}[2m])) > 0
        for: 3m
        labels: { severity: warning }
        annotations:
          summary: Deliveries to {{ $labels.target }} fail and are being retried.
          runbook: docs/operations.md#delaybridgetargetfailing

      # A series may begin with its first event, which increase() does not see; hence "unless … offset".
      - alert: DelayBridgeDeadLetters
        expr: |
          sum by (job, code) (
            increase(delaybridge_dead_letters_total[15m]) > 0
            or (delaybridge_dead_letters_total > 0 unless delaybridge_dead_letters_total offset 15m)
          )
        labels: { severity: warning }
        annotations:
          summary: There are new dead letters with the code {{ $labels.code }}.
          runbook: docs/operations.md#delaybridgedeadletters

      - alert: DelayBridgeRebalancing
        expr: max by (job) (increase(delaybridge_generations_total[15m])) > 20
        labels: { severity: warning }
        annotations:
          summary: The consumer group keeps rebalancing, and each time pauses delivery.
          runbook: docs/operations.md#delaybridgerebalancing

      - alert: DelayBridgeRedisLostData
        expr: |
          max by (job) (
            increase(delaybridge_redis_rollbacks_total[30m]) > 0
            or (delaybridge_redis_rollbacks_total > 0 unless delaybridge_redis_rollbacks_total offset 30m)
            or delaybridge_rebuilding == 1
          )
        labels: { severity: warning }
        annotations:
          summary: Redis lost data, and the bridge rebuilds it from Kafka.
          runbook: docs/operations.md#delaybridgeredislostdata

      - alert: DelayBridgeRequestsLost
        expr: |
          sum by (job, topic) (
            increase(delaybridge_offsets_lost_total[1h]) > 0
            or (delaybridge_offsets_lost_total > 0 unless delaybridge_offsets_lost_total offset 1h)
          )
        labels: { severity: critical }
        annotations:
          summary: Requests were needed that {{ $labels.topic }} no longer holds.
          runbook: docs/operations.md#delaybridgerequestslost
