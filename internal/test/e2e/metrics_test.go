package e2e

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/metrics"
	"github.com/delaybridge/delaybridge/internal/test/kit"
	"github.com/delaybridge/delaybridge/internal/test/kit/inprocess"
)

// The names are spelt out here, since dashboards and alerts depend on them.
func TestMetricsCountWhatHappened(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	bridge := inprocess.Start(env)
	missing := env.Topic("missing")
	env.Produce(
		env.Request("once", "delay-for", "0"),
		env.Request("loop", "delay-every", "100ms", "delay-times", "2"),
		env.Request("cron", "delay-cron", "@yearly", "delay-for", "1d"),
		env.Request("cancelled", "delay-for", "1h", "delay-id", "job"),
		env.Cancel("job"),
		env.Request("refused", "delay-for", "soon"),
		env.Request("retried", "delay-for", "0", "delay-target", missing),
	)
	awaitPending(t, env, 2)

	for _, series := range []struct {
		name   string
		labels []string
		want   float64
	}{
		{"requests_total", []string{"action", "schedule", "type", "once", "result", "accepted"}, 3},
		{"requests_total", []string{"type", "loop"}, 1},
		{"requests_total", []string{"type", "cron"}, 1},
		{"requests_total", []string{"action", "cancel"}, 1},
		{"requests_total", []string{"result", "refused"}, 1},
		{"offsets_total", []string{"result", "succeeded"}, 6},
		{"offsets_total", []string{"result", "failed"}, 1},
		{"deliveries_total", []string{"target", env.Target, "result", "delivered"}, 3},
		{"dead_letters_total", []string{"code", "bad-value"}, 1},
		{"delivery_lateness_seconds_count", nil, 3},
		{"message_size_bytes_count", nil, 7},
		{"pending", nil, 2},
		{"retrying", nil, 1},
		{"consumer_lag", []string{"topic", env.Requests}, 0},
		{"queue_depth", nil, 0},
		{"partitions_owned", nil, 4},
		{"ready", nil, 1},
	} {
		bridge.AwaitMetric(kit.Exactly(series.want), "delaybridge_"+series.name, series.labels...)
	}
	bridge.AwaitMetric(kit.AtLeast(1), "delaybridge_tombstones")
	bridge.AwaitMetric(kit.AtLeast(1), "delaybridge_deliveries_total", "target", missing, "result", "retried")
}

func TestTombstonesAreClearedAfterTheirTimeAndNotBefore(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	bridge := inprocess.Start(env, kit.Vars{"BRIDGE_TOMBSTONE_TTL": "1h"})
	env.Produce(env.Cancel("remembered"))
	env.AwaitCommitted()

	bridge.Vars["BRIDGE_TOMBSTONE_TTL"] = "1s"
	bridge.Restart()
	for _, id := range numbered("forgotten", 50) {
		env.Produce(env.Cancel(id))
	}
	env.AwaitCommitted()
	bridge.AwaitMetric(kit.Exactly(1), "delaybridge_tombstones")
}

func TestProducersCannotAddSeriesWithoutLimit(t *testing.T) {
	t.Parallel()
	env := kit.New(t, kit.WithVars(kit.Vars{"BRIDGE_RETRY_FOR": "0"}))
	bridge := inprocess.Start(env)
	var requests []*kgo.Record
	for _, target := range numbered(env.Topic("missing"), 300) {
		requests = append(requests, env.Request("lost", "delay-for", "0", "delay-target", target))
	}
	env.Produce(requests...)

	const name = "delaybridge_deliveries_total"
	bridge.AwaitMetric(kit.Exactly(300), name, "result", "dead_lettered")
	series := bridge.Metrics().Select(name, "result", "dead_lettered")
	if overflow := series.Sum(name, "target", metrics.OtherTargets); len(series) > 101 || overflow < 200 {
		t.Errorf("300 targets made %d series, and %v are counted as others", len(series), overflow)
	}
}
