// Package metrics names everything that /metrics serves. The names are released:
// add to them, but do not change them.
package metrics

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/delaybridge/delaybridge/internal/traffic"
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
	*traffic.Meter

	Requests    *prometheus.CounterVec
	MessageSize prometheus.Histogram
	ConsumerLag *prometheus.GaugeVec
	QueueDepth  prometheus.Gauge
	QueueBytes  prometheus.Gauge
	Fetches     prometheus.Counter
	FetchErrors prometheus.Counter

	DeadLetters *prometheus.CounterVec
	Strays      prometheus.Counter
	Events      *prometheus.CounterVec

	DeliveryHeld  prometheus.Gauge
	GuardBypassed *prometheus.GaugeVec
	Rebuilding    prometheus.Gauge
	Rollbacks     prometheus.Counter
	OffsetsLost   *prometheus.CounterVec
	LostBelow     *prometheus.GaugeVec
	Snapshots     prometheus.Counter
	Retention     *prometheus.GaugeVec

	RedisEvicts     prometheus.Gauge
	EvictedKeys     prometheus.Counter
	OpenTransaction *prometheus.GaugeVec

	Generations prometheus.Counter
	Takeovers   prometheus.Counter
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
		Meter:    new(traffic.Meter),

		Requests:    counters("requests_total", "Requests stored, by action, type and result.", "action", "type", "result"),
		MessageSize: histogram("message_size_bytes", "Key, value and headers of each request read.", prometheus.ExponentialBuckets(64, 4, 10)),
		ConsumerLag: gauges("consumer_lag", "Offsets of a request partition that are readable but not stored.", "topic", "partition"),
		QueueDepth:  gauge("queue_depth", "Requests waiting between Kafka and Redis."),
		QueueBytes:  gauge("queue_bytes", "Bytes waiting between Kafka and Redis."),
		Fetches:     counter("fetches_total", "Fetch requests served, one for each partition asked for."),
		FetchErrors: counter("fetch_errors_total", "Fetch requests that failed and were put back."),

		DeadLetters: counters("dead_letters_total", "Dead letters published, by code.", "code"),
		Strays:      counter("stray_members_total", "Sorted-set members removed because their entry was gone."),
		Events:      counters("events_total", "Events written to the events topic, or dropped.", "result"),

		DeliveryHeld:  gauge("delivery_held", "1 while delivery waits for intake to catch up."),
		GuardBypassed: gauges("cancel_guard_bypassed", "1 while delivery goes on without waiting for intake, by reason.", "reason"),
		Rebuilding:    gauge("rebuilding", "1 while lost Redis data is read again from Kafka."),
		Rollbacks:     counter("redis_rollbacks_total", "Times that Redis was found to have lost data."),
		OffsetsLost:   counters("offsets_lost_total", "Offsets that were needed and that Kafka no longer has.", "topic", "partition"),
		LostBelow:     gauges("offsets_lost_below", "The offset after the latest lost range.", "topic", "partition"),
		Snapshots:     counter("snapshots_total", "Snapshots of one shard that this instance has written."),
		Retention:     gauges("request_retention_seconds", "How long a request topic keeps its records. Absent if it keeps them for ever.", "topic"),

		RedisEvicts:     gauge("redis_evicts", "1 while a Redis primary has a memory limit and a policy that may evict the bridge's keys."),
		EvictedKeys:     counter("redis_evicted_keys_total", "Keys that Redis has evicted and that may have been the bridge's."),
		OpenTransaction: gauges("open_transaction_seconds", "How long a producer's transaction has hidden a request partition's later records, from 5 s on.", "topic", "partition"),

		Generations: counter("generations_total", "Generations of the consumer group that this instance has joined."),
		Takeovers:   counter("takeovers_total", "Silent instances that this instance has removed from the consumer group."),
		Partitions:  gauge("partitions_owned", "Request partitions that this instance reads."),
		Shards:      gauge("shards_owned", "Shards that this instance delivers."),

		deliveries: counters("deliveries_total", "Occurrences by target and result.", "target", "result"),
		targets:    make(map[string]*Deliveries),
	}
	registry.MustRegister(trafficCollector{m.Meter})
	// A series that starts at 0 lets increase() see its first event.
	m.Events.WithLabelValues("dropped")
	m.GuardBypassed.WithLabelValues("stalled")
	m.GuardBypassed.WithLabelValues("full") // always 0, and a released name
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
