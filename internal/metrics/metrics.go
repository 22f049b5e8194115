// Package metrics names everything that /metrics serves. The names are released:
// add to them, but do not change them.
package metrics

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

const (
	prefix = "delaybridge_"
	// maxTargets caps the target label, whose values producers choose.
	maxTargets = 100
	// OtherTargets stands for the targets past the cap. No topic can have this name.
	OtherTargets = "(other)"
)

// Metrics belongs to one instance of the bridge.
type Metrics struct {
	Registry *prometheus.Registry

	Requests    *prometheus.CounterVec
	Offsets     *prometheus.CounterVec
	MessageSize prometheus.Histogram
	ConsumerLag *prometheus.GaugeVec
	QueueDepth  prometheus.Gauge
	QueueBytes  prometheus.Gauge
	Fetches     prometheus.Counter
	FetchErrors prometheus.Counter

	DeadLetters *prometheus.CounterVec
	Lateness    prometheus.Histogram
	Strays      prometheus.Counter

	DeliveryHeld  prometheus.Gauge
	GuardBypassed *prometheus.GaugeVec
	Rebuilding    prometheus.Gauge
	Rollbacks     prometheus.Counter
	OffsetsLost   *prometheus.CounterVec
	LostBelow     *prometheus.GaugeVec

	Generations prometheus.Counter
	Partitions  prometheus.Gauge
	Shards      prometheus.Gauge

	deliveries *prometheus.CounterVec
	mu         sync.Mutex
	targets    map[string]*Deliveries
}

// Deliveries counts what became of one target's occurrences.
type Deliveries struct {
	Delivered, Retried, DeadLettered, Skipped prometheus.Counter
}

// New registers the metrics in a registry of their own.
func New(version string) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	auto := promauto.With(registry)
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return auto.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
	}
	gauges := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return auto.NewGaugeVec(prometheus.GaugeOpts{Name: prefix + name, Help: help}, labels)
	}
	counter := func(name, help string) prometheus.Counter { return counters(name, help).WithLabelValues() }
	gauge := func(name, help string) prometheus.Gauge { return gauges(name, help).WithLabelValues() }
	histogram := func(name, help string, buckets []float64) prometheus.Histogram {
		return auto.NewHistogram(prometheus.HistogramOpts{Name: prefix + name, Help: help, Buckets: buckets})
	}

	gauges("build_info", "Always 1, labelled with the version.", "version").WithLabelValues(version).Set(1)
	m := &Metrics{
		Registry: registry,

		Requests:    counters("requests_total", "Requests stored, by action, type and result.", "action", "type", "result"),
		Offsets:     counters("offsets_total", "Offsets settled: succeeded (applied) or failed (stored as a dead letter).", "result"),
		MessageSize: histogram("message_size_bytes", "Key, value and headers of each request read.", prometheus.ExponentialBuckets(64, 4, 10)),
		ConsumerLag: gauges("consumer_lag", "Offsets of a request partition that are readable but not stored.", "topic", "partition"),
		QueueDepth:  gauge("queue_depth", "Requests waiting between Kafka and Redis."),
		QueueBytes:  gauge("queue_bytes", "Bytes waiting between Kafka and Redis."),
		Fetches:     counter("fetches_total", "Fetch requests served, one for each partition asked for."),
		FetchErrors: counter("fetch_errors_total", "Fetch requests that failed and were put back."),

		DeadLetters: counters("dead_letters_total", "Dead letters published, by code.", "code"),
		Lateness: histogram("delivery_lateness_seconds", "From an occurrence's fire time, or its request if later, to Kafka's acknowledgement.",
			[]float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 15, 60, 300, 3600}),
		Strays: counter("stray_members_total", "Sorted-set members removed because their entry was gone."),

		DeliveryHeld:  gauge("delivery_held", "1 while delivery waits for intake to catch up."),
		GuardBypassed: gauges("cancel_guard_bypassed", "1 while delivery goes on without waiting for intake, by reason.", "reason"),
		Rebuilding:    gauge("rebuilding", "1 while lost Redis data is read again from Kafka."),
		Rollbacks:     counter("redis_rollbacks_total", "Times that Redis was found to have lost data."),
		OffsetsLost:   counters("offsets_lost_total", "Offsets that were needed and that Kafka no longer has.", "topic", "partition"),
		LostBelow:     gauges("offsets_lost_below", "The offset after the latest lost range.", "topic", "partition"),

		Generations: counter("generations_total", "Generations of the consumer group that this instance has joined."),
		Partitions:  gauge("partitions_owned", "Request partitions that this instance reads."),
		Shards:      gauge("shards_owned", "Shards that this instance delivers."),

		deliveries: counters("deliveries_total", "Occurrences by target and result.", "target", "result"),
		targets:    make(map[string]*Deliveries),
	}
	// A series that starts at 0 lets increase() see its first event.
	m.GuardBypassed.WithLabelValues("stalled")
	m.GuardBypassed.WithLabelValues("full")
	return m
}

// Target returns the counters of a target topic.
func (m *Metrics) Target(topic string) *Deliveries {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.targets[topic] == nil && len(m.targets) >= maxTargets {
		topic = OtherTargets
	}
	if m.targets[topic] == nil {
		counter := func(result string) prometheus.Counter { return m.deliveries.WithLabelValues(topic, result) }
		m.targets[topic] = &Deliveries{counter("delivered"), counter("retried"), counter("dead_lettered"), counter("skipped")}
	}
	return m.targets[topic]
}

// Flag is the value of a gauge that says yes or no.
func Flag(yes bool) float64 {
	if yes {
		return 1
	}
	return 0
}
