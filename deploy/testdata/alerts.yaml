# Run by promtool test rules. Each case lists every alert that fires, so a false alarm fails it too.
rule_files: [../alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a healthy bridge with old troubles
    interval: 1m
    input_series:
      - &scraped { series: 'up{job="delaybridge", instance="a"}', values: 1x120 }
      - { series: 'delaybridge_ready{job="delaybridge", instance="a"}', values: 1x120 }
      - { series: 'delaybridge_redis_up{job="delaybridge", instance="a"}', values: 1x120 }
      - { series: 'delaybridge_redis_full{job="delaybridge", instance="a"}', values: 0x120 }
      - { series: 'delaybridge_redis_evicts{job="delaybridge", instance="a"}', values: 0x120 }
      - { series: 'delaybridge_redis_evicted_keys_total{job="delaybridge", instance="a"}', values: 9x120 }
      - { series: 'delaybridge_oldest_overdue_seconds{job="delaybridge", instance="a"}', values: 0x120 }
      - { series: 'delaybridge_consumer_lag{job="delaybridge", instance="a"}', values: 40x120 }
      - { series: 'delaybridge_delivery_held{job="delaybridge", instance="a"}', values: 0x120 }
      - { series: 'delaybridge_dead_letters_total{job="delaybridge", instance="a", code="conflict"}', values: 7x120 }
      - { series: 'delaybridge_offsets_lost_total{job="delaybridge", instance="a", topic="r"}', values: 7x120 }
      - { series: 'delaybridge_redis_rollbacks_total{job="delaybridge", instance="a"}', values: 1x120 }
      - { series: 'delaybridge_generations_total{job="delaybridge", instance="a"}', values: 3x120 }
      - { series: 'delaybridge_oldest_unsaved_seconds{job="delaybridge", instance="a"}', values: 21600x120 }
      - { series: 'delaybridge_request_retention_seconds{job="delaybridge", instance="a", topic="r"}', values: 86400x120 }
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples: []

  - name: the only instance goes
    interval: 1m
    input_series:
      - { series: 'up{job="delaybridge", instance="a"}', values: 1x5 0x10 }
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples: []
      - expr: *firing
        eval_time: 10m
        exp_samples: [{ labels: '{alertname="DelayBridgeDown"}', value: 1 }]

  - name: two deployments share the job kubernetes-pods with other programs, and one hangs
    interval: 1m
    input_series:
      - { series: 'up{job="kubernetes-pods", namespace="a", app_kubernetes_io_name="shop"}', values: 0x120 }
      - { series: 'up{job="kubernetes-pods", namespace="b", app_kubernetes_io_name="shop"}', values: 1x120 }
      - { series: 'up{job="kubernetes-pods", namespace="a", app_kubernetes_io_name="delaybridge"}', values: 1x120 }
      - { series: 'delaybridge_build_info{job="kubernetes-pods", namespace="a"}', values: 1x120 }
      - { series: 'up{job="kubernetes-pods", namespace="b", app_kubernetes_io_name="delaybridge"}', values: 1x10 0x110 }
      - { series: 'delaybridge_build_info{job="kubernetes-pods", namespace="b"}', values: 1x10 stale }
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: []
      - expr: &firingWhere count by (alertname, namespace) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples: [{ labels: '{alertname="DelayBridgeDown", namespace="b"}', value: 1 }]
      - expr: *firingWhere
        eval_time: 100m
        exp_samples: [{ labels: '{alertname="DelayBridgeDown", namespace="b"}', value: 1 }]

  - name: under a job of any name a pod is replaced, and then the last one goes for good
    interval: 1m
    input_series:
      - { series: 'delaybridge_build_info{job="pods", instance="a"}', values: 1x10 stale }
      - { series: 'delaybridge_build_info{job="pods", instance="b"}', values: _x10 1x10 stale }
    promql_expr_test:
      - expr: *firing
        eval_time: 18m
        exp_samples: []
      - expr: *firing
        eval_time: 25m
        exp_samples: [{ labels: '{alertname="DelayBridgeDown"}', value: 1 }]
      - expr: *firing
        eval_time: 120m
        exp_samples: [{ labels: '{alertname="DelayBridgeDown"}', value: 1 }]

  - name: Redis is given a policy that evicts, and later evicts between two looks
    interval: 1m
    input_series:
      - *scraped
      - { series: 'delaybridge_redis_evicts{job="delaybridge", instance="a"}', values: 0x5 1x3 0x60 }
      - { series: 'delaybridge_redis_evicted_keys_total{job="delaybridge", instance="a"}', values: 0x20 12x50 }
    promql_expr_test:
      - expr: *firing
        eval_time: 7m
        exp_samples: [{ labels: '{alertname="DelayBridgeRedisEvicts"}', value: 1 }]
      - expr: *firing
        eval_time: 15m
        exp_samples: []
      - expr: *firing
        eval_time: 50m
        exp_samples: [{ labels: '{alertname="DelayBridgeRedisEvicts"}', value: 1 }]

  - name: Redis goes
    interval: 1m
    input_series:
      - *scraped
      - { series: 'delaybridge_redis_up{job="delaybridge", instance="a"}', values: 1x5 0x10 }
      - { series: 'delaybridge_ready{job="delaybridge", instance="a"}', values: 1x5 0x10 }
    promql_expr_test:
      - expr: *firing
        eval_time: 8m
        exp_samples: [{ labels: '{alertname="DelayBridgeRedisUnreachable"}', value: 1 }]
      - expr: *firing
        eval_time: 12m
        exp_samples: [{ labels: '{alertname="DelayBridgeRedisUnreachable"}', value: 1 }, { labels: '{alertname="DelayBridgeNotReady"}', value: 1 }]

  - name: a quota bites
    interval: 1m
    input_series:
      - *scraped
      - { series: 'delaybridge_throttled_seconds_total{job="delaybridge", instance="a", kind="fetch"}', values: 0+1x10 10+50x20 }
    promql_expr_test:
      - expr: *firing
        eval_time: 12m
        exp_samples: []
      - expr: *firing
        eval_time: 25m
        exp_samples: [{ labels: '{alertname="DelayBridgeThrottled"}', value: 1 }]

  - name: Redis fills
    interval: 1m
    input_series:
      - *scraped
      - { series: 'delaybridge_redis_full{job="delaybridge", instance="a"}', values: 0x5 1x10 }
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples: []
      - expr: *firing
        eval_time: 10m
        exp_samples: [{ labels: '{alertname="DelayBridgeRedisFull"}', value: 1 }]

  - name: intake stalls
    interval: 1m
    input_series:
      - *scraped
      - { series: 'delaybridge_delivery_held{job="delaybridge", instance="a"}', values: 1x20 }
      - { series: 'delaybridge_oldest_overdue_seconds{job="delaybridge", instance="a"}', values: 0+60x20 }
      - { series: 'delaybridge_cancel_guard_bypassed{job="delaybridge", instance="a", reason="stalled"}', values: 0x9 1x10 }
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples: [{ labels: '{alertname="DelayBridgeIntakeBehind"}', value: 1 }, { labels: '{alertname="DelayBridgeLate"}', value: 1 }]
      - expr: *firing
        eval_time: 12m
        exp_samples: [{ labels: '{alertname="DelayBridgeIntakeBehind"}', value: 1 }, { labels: '{alertname="DelayBridgeLate"}', value: 1 }, { labels: '{alertname="DelayBridgeCancelsAtRisk"}', value: 1 }]

  - name: one transaction is slow, and a later one is left open
    interval: 1m
    input_series:
      - *scraped
      - { series: 'delaybridge_open_transaction_seconds{job="delaybridge", instance="a", topic="r", partition="2"}', values: _x2 6 stale _x5 45 stale }
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 11m
        exp_samples: [{ labels: '{alertname="DelayBridgeOpenTransaction"}', value: 1 }]
      - expr: *firing
        eval_time: 20m
        exp_samples: []

  - name: a tenth of deliveries take seconds
    interval: 1m
    input_series:
      - *scraped
      - { series: 'delaybridge_delivery_lateness_seconds_bucket{job="delaybridge", instance="a", le="1"}', values: 0+90x30 }
      - { series: 'delaybridge_delivery_lateness_seconds_bucket{job="delaybridge", instance="a", le="5"}', values: 0+100x30 }
      - { series: 'delaybridge_delivery_lateness_seconds_bucket{job="delaybridge", instance="a", le="+Inf"}', values: 0+100x30 }
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: []
      - expr: *firing
        eval_time: 20m
        exp_samples: [{ labels: '{alertname="DelayBridgeSlow"}', value: 1 }]

  - name: a target fails until its first dead letter
    interval: 1m
    input_series:
      - *scraped
      - { series: 'delaybridge_deliveries_total{job="delaybridge", instance="a", target="t", result="retried"}', values: 0+5x6 30x40 }
      - { series: 'delaybridge_dead_letters_total{job="delaybridge", instance="a", code="undeliverable"}', values: _x7 1x40 }
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: [{ labels: '{alertname="DelayBridgeTargetFailing"}', value: 1 }]
      - expr: *firing
        eval_time: 10m
        exp_samples: [{ labels: '{alertname="DelayBridgeDeadLetters"}', value: 1 }]
      - expr: *firing
        eval_time: 30m
        exp_samples: []

  - name: the group churns
    interval: 1m
    input_series:
      - *scraped
      - { series: 'delaybridge_generations_total{job="delaybridge", instance="a"}', values: 0+3x20 }
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples: [{ labels: '{alertname="DelayBridgeRebalancing"}', value: 1 }]

  - name: the events topic fails for a while
    interval: 1m
    input_series:
      - *scraped
      - { series: 'delaybridge_events_total{job="delaybridge", result="written"}', values: 0+100x40 }
      - { series: 'delaybridge_events_total{job="delaybridge", result="dropped"}', values: 0x10 7x30 }
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 13m
        exp_samples: [{ labels: '{alertname="DelayBridgeEventsDropped"}', value: 1 }]
      - expr: *firing
        eval_time: 30m
        exp_samples: []

  - name: snapshots stop in two deployments, of which one has a topic that keeps requests for an hour
    interval: 1m
    input_series:
      - *scraped
      - { series: 'delaybridge_oldest_unsaved_seconds{job="delaybridge", namespace="a"}', values: 0+60x40 0x10 }
      - { series: 'delaybridge_request_retention_seconds{job="delaybridge", namespace="a", topic="brief"}', values: 3600x50 }
      - { series: 'delaybridge_request_retention_seconds{job="delaybridge", namespace="a", topic="long"}', values: 86400x50 }
      - { series: 'delaybridge_oldest_unsaved_seconds{job="delaybridge", namespace="b"}', values: 0+60x50 }
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples: []
      - expr: *firingWhere
        eval_time: 33m
        exp_samples: [{ labels: '{alertname="DelayBridgeSnapshotsBehind", namespace="a"}', value: 1 }]
      - expr: *firing
        eval_time: 45m
        exp_samples: []

  - name: a rebuild finds requests gone
    interval: 1m
    input_series:
      - *scraped
      - { series: 'delaybridge_redis_rollbacks_total{job="delaybridge", instance="a"}', values: 0x40 1x20 }
      - { series: 'delaybridge_offsets_lost_total{job="delaybridge", instance="a", topic="r"}', values: _x41 500x20 }
    promql_expr_test:
      - expr: *firing
        eval_time: 39m
        exp_samples: []
      - expr: *firing
        eval_time: 45m
        exp_samples: [{ labels: '{alertname="DelayBridgeRedisLostData"}', value: 1 }, { labels: '{alertname="DelayBridgeRequestsLost"}', value: 1 }]
