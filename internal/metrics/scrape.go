package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/delaybridge/delaybridge/internal/shard"
)

const scrapeTimeout = 2 * time.Second

var (
	readyDesc      = describe("ready", "1 while /readyz answers 200.")
	redisUpDesc    = describe("redis_up", "1 if Redis answered this scrape.")
	redisFullDesc  = describe("redis_full", "1 while intake waits because Redis is at its maxmemory.")
	pendingDesc    = describe("pending", "Pending schedules in the whole namespace.")
	tombstonesDesc = describe("tombstones", "Tombstones in the whole namespace.")
	retryingDesc   = describe("retrying", "Pending schedules in the whole namespace that are due and wait for a failing target or partition.")
	overdueDesc    = describe("oldest_overdue_seconds", "How long the oldest due occurrence in the whole namespace has waited, other than for a pause or a limit.")
	onPolicyDesc   = describe("waiting_on_policy", "Pending schedules in the whole namespace that are due and wait for a pause or a limit.")
	unsavedDesc    = describe("oldest_unsaved_seconds", "The age of the oldest change in the whole namespace that no snapshot has.")
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(prefix+name, help, labels, nil)
}

// Store is what a scrape asks of Redis.
type Store interface {
	Status(ctx context.Context, shards ...int) ([]shard.Status, error)
	Due(ctx context.Context) (shard.Backlog, error)
}

// Watch adds the gauges that are read at each scrape. They ask Redis directly,
// so they keep telling the truth when delivery has stalled.
func (m *Metrics) Watch(store Store, ready func() error) {
	m.Registry.MustRegister(scraper{store, ready})
}

type scraper struct {
	store Store
	ready func() error
}

func (scraper) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{readyDesc, redisUpDesc, redisFullDesc, pendingDesc, tombstonesDesc, retryingDesc, overdueDesc, onPolicyDesc, unsavedDesc} {
		out <- desc
	}
}

func (s scraper) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value)
	}
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	statuses, err := s.store.Status(ctx)
	var due shard.Backlog
	if err == nil {
		due, err = s.store.Due(ctx)
	}
	gauge(readyDesc, Flag(s.ready() == nil))
	gauge(redisUpDesc, Flag(err == nil))
	if err != nil {
		return
	}

	var all shard.Status
	var unsaved time.Duration
	for _, status := range statuses {
		all.Pending += status.Pending
		all.Tombstones += status.Tombstones
		all.Full = all.Full || status.Full
		unsaved = max(unsaved, status.Unsaved())
	}
	gauge(redisFullDesc, Flag(all.Full))
	gauge(pendingDesc, float64(all.Pending))
	gauge(tombstonesDesc, float64(all.Tombstones))
	gauge(retryingDesc, float64(due.Retrying))
	gauge(onPolicyDesc, float64(due.OnPolicy))
	gauge(overdueDesc, float64(due.Late)/1000)
	gauge(unsavedDesc, unsaved.Seconds())
}
