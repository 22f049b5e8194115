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
	retryingDesc   = describe("retrying", "Pending schedules in the whole namespace whose last publish failed.")
	overdueDesc    = describe("oldest_overdue_seconds", "How long the oldest due occurrence in the whole namespace has waited.")
)

func describe(name, help string) *prometheus.Desc {
	return prometheus.NewDesc(prefix+name, help, nil, nil)
}

// Watch adds the gauges that are read at each scrape. They ask Redis directly,
// so they keep telling the truth when delivery has stalled.
func (m *Metrics) Watch(status func(context.Context, ...int) ([]shard.Status, error), ready func() error) {
	m.Registry.MustRegister(scraper{status, ready})
}

type scraper struct {
	status func(context.Context, ...int) ([]shard.Status, error)
	ready  func() error
}

func (scraper) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{readyDesc, redisUpDesc, redisFullDesc, pendingDesc, tombstonesDesc, retryingDesc, overdueDesc} {
		out <- desc
	}
}

func (s scraper) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value)
	}
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	statuses, err := s.status(ctx)
	gauge(readyDesc, Flag(s.ready() == nil))
	gauge(redisUpDesc, Flag(err == nil))
	if err != nil {
		return
	}

	var all shard.Status
	for _, status := range statuses {
		all.Pending += status.Pending
		all.Tombstones += status.Tombstones
		all.PutBack += status.PutBack
		all.Overdue, all.Full = max(all.Overdue, status.Overdue), all.Full || status.Full
	}
	gauge(redisFullDesc, Flag(all.Full))
	gauge(pendingDesc, float64(all.Pending))
	gauge(tombstonesDesc, float64(all.Tombstones))
	gauge(retryingDesc, float64(all.PutBack))
	gauge(overdueDesc, float64(all.Overdue)/1000)
}
