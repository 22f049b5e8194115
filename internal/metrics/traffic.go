package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/delaybridge/delaybridge/internal/traffic"
)

var (
	offsetsDesc  = describe("offsets_total", "Offsets settled: succeeded (applied) or failed (stored as a dead letter).", "result")
	latenessDesc = describe("delivery_lateness_seconds", "From an occurrence's fire time, or its request if later, to Kafka's acknowledgement.")
)

// trafficCollector serves a meter's totals.
type trafficCollector struct{ meter *traffic.Meter }

func (trafficCollector) Describe(out chan<- *prometheus.Desc) {
	out <- offsetsDesc
	out <- latenessDesc
}

func (c trafficCollector) Collect(out chan<- prometheus.Metric) {
	totals := c.meter.Totals()
	out <- prometheus.MustNewConstMetric(offsetsDesc, prometheus.CounterValue, float64(totals.Succeeded), "succeeded")
	out <- prometheus.MustNewConstMetric(offsetsDesc, prometheus.CounterValue, float64(totals.Failed), "failed")

	buckets := make(map[float64]uint64, len(totals.Within))
	for i, bound := range traffic.LatenessBounds {
		buckets[bound] = totals.Within[i]
	}
	out <- prometheus.MustNewConstHistogram(latenessDesc, totals.Delivered, totals.LateSeconds, buckets)
}
