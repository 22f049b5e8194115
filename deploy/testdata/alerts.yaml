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
      - { series: 'delaybridge_oldest_overdue_seconds{job="delaybridge", instance="a"}', values: 0x120 }
      - { series: 'delaybridge_consumer_lag{job="delaybridge", instance="a"}', values: 40x120 }
      - { series: 'delaybridge_delivery_held{job="delaybridge", instance="a"}', values: 0x120 }
      - { series: 'delaybridge_dead_letters_total{job="delaybridge", instance="a", code="conflict"}', values: 7x120 }
      - { series: 'delaybridge_offsets_lost_total{job="delaybridge", instance="a", topic="r"}', values: 7x120 }
      - { series: 'delaybridge_redis_rollbacks_total{job="delaybridge", instance="a"}', values: 1x120 }
      - { series: 'delaybridge_generations_total{job="delaybridge", instance="a"}', values: 3x120 }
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
