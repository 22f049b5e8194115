package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// WatchThrottle adds the metrics of one kind of request that Kafka may hold back.
func (m *Metrics) WatchThrottle(kind string, total func() time.Duration) {
	m.Registry.MustRegister(prometheus.NewCounterFunc(prometheus.CounterOpts{
		Name: prefix + "throttled_seconds_total", Help: "Time for which Kafka's quotas have held this instance back, by kind of request.",
		ConstLabels: prometheus.Labels{"kind": kind},
	}, func() float64 { return total().Seconds() }))
}
