package producer

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/events"
	"github.com/delaybridge/delaybridge/internal/journal"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/logging"
	"github.com/delaybridge/delaybridge/internal/metrics"
	"github.com/delaybridge/delaybridge/internal/settings"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// policySource knows the targets' pauses and limits.
type policySource interface {
	// LoadPolicies fails unless it can be sure of all of them.
	LoadPolicies(context.Context) (shard.Policies, error)
	// SyncPolicies is a cheap look for changes.
	SyncPolicies(context.Context) (shard.Policies, error)
}

// Poller delivers the shards that this instance owns.
type Poller struct {
	rules       rules
	cancelGuard time.Duration
	store       *delaystore.Store
	policies    policySource
	kafka       *kafkaio.Client
	publisher   *kafkaio.Publisher
	journal     *journal.Journal // nil unless delivery is exactly-once
	reporter

	// arrivals holds, by shard, the earliest fire time stored since the last step.
	arrivals [entry.Shards]atomic.Int64
	// wakeAt is the fire time from which an arrival can wait for the next step.
	wakeAt     atomic.Int64
	wake       chan struct{}
	writeUntil atomic.Pointer[time.Time]
}

// NewPoller returns a poller that owns nothing yet. With dev, it creates targets on demand and logs each delivery.
func NewPoller(s settings.Settings, dev bool, kafka *kafkaio.Client, store *delaystore.Store, policies policySource, topic *events.Topic, m *metrics.Metrics, log logging.Logger) *Poller {
	p := &Poller{cancelGuard: s.CancelGuard, store: store, policies: policies, kafka: kafka, reporter: reporter{metrics: m, log: log, dev: dev, events: topic}, wake: make(chan struct{}, 1)}
	p.rules = rules{
		composer: composer{
			deadLetterTopic: s.DeadLetterTopic, retryFor: s.RetryFor,
			partitioner: kafkaio.Partitioner(s.Partitioner), etf1Partitioner: kafkaio.Partitioner(s.ETF1Partitioner),
		},
		// A shard is given away some time after its owner's last sign of life, which may be some way back.
		trust: min(s.SessionTimeout/2, s.TakeoverAfter*2/3, 2*time.Second),
	}
	p.publisher = kafka.NewPublisher(kafkaio.PublisherOptions{Compression: s.Compression, CreateMissing: dev, MayWrite: func() bool {
		until := p.writeUntil.Load()
		return until.IsZero() || time.Now().Before(*until)
	}})
	p.writeUntil.Store(new(time.Time))
	p.showHealth(health{problem: errNoShards})
	return p
}

// UseJournal makes delivery exactly-once. It has to be called before Run.
func (p *Poller) UseJournal(j *journal.Journal) { p.journal = j }

// Arrived wakes the poller if a schedule that was just stored fires before it would wake.
func (p *Poller) Arrived(n int, fireAt int64) {
	for known := p.arrivals[n].Load(); fireAt < known && !p.arrivals[n].CompareAndSwap(known, fireAt); {
		known = p.arrivals[n].Load()
	}
	if fireAt < p.wakeAt.Load() {
		signal(p.wake)
	}
}

// Run delivers until ctx ends, and then until what is in flight is finished.
func (p *Poller) Run(ctx context.Context, assignment shard.Assignment) error {
	p.metrics.Shards.Set(float64(len(assignment.Shards)))
	defer p.metrics.Shards.Set(0)
	defer p.showHealth(health{problem: errNoShards})
	defer p.setUnguarded(false)
	return newDriver(p, assignment).run(ctx)
}

// signal wakes whoever waits on a channel with room for one.
func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
