package snapshot

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/logging"
	"github.com/delaybridge/delaybridge/internal/metrics"
	"github.com/delaybridge/delaybridge/internal/settings"
	"github.com/delaybridge/delaybridge/internal/shard"
	"github.com/delaybridge/delaybridge/internal/statetopic"
)

const (
	lookInterval  = time.Second
	auditInterval = 3 * time.Second
	// together is how many shards are in one stage of a rebuild at once. It keeps Redis busy, and bounds memory.
	together = 3
)

// Keeper looks after the snapshots and the rebuilds of the shards that this instance owns.
type Keeper struct {
	every   time.Duration
	store   *delaystore.Store
	state   *statetopic.Topic
	kafka   *kafkaio.Client
	metrics *metrics.Metrics
	log     logging.Logger

	wake chan struct{}
	// The stages are bounded apart, since loading may wait for room that only the other shards' sifting makes.
	sifting, loading *semaphore.Weighted
}

// New returns a keeper that owns nothing yet.
func New(s settings.Settings, kafka *kafkaio.Client, store *delaystore.Store, state *statetopic.Topic, m *metrics.Metrics, log logging.Logger) *Keeper {
	return &Keeper{
		every: s.SnapshotEvery, store: store, state: state, kafka: kafka, metrics: m, log: log,
		wake: make(chan struct{}, 1), sifting: semaphore.NewWeighted(together), loading: semaphore.NewWeighted(together),
	}
}

// Wake says that a shard waits for its rebuild.
func (k *Keeper) Wake() {
	select {
	case k.wake <- struct{}{}:
	default:
	}
}

// Run serves one generation of the consumer group. It fails only on data from a newer release.
func (k *Keeper) Run(ctx context.Context, a shard.Assignment) error {
	if len(a.Shards) == 0 {
		return nil
	}
	jobs, ctx := errgroup.WithContext(ctx)
	// start runs a job unless the last one of its kind still runs. The next look repeats one that fails.
	start := func(busy *atomic.Bool, complaint string, job func() error) {
		if busy.CompareAndSwap(false, true) {
			jobs.Go(func() error {
				defer busy.Store(false)
				err := job()
				if err != nil && ctx.Err() == nil && !errors.Is(err, entry.ErrNewerFormat) {
					k.log.Complain(complaint)(err)
					return nil
				}
				return err
			})
		}
	}

	var rebuilding [entry.Shards]atomic.Bool
	var saving atomic.Bool
	saver := &saver{Keeper: k, assignment: a}
	look := time.NewTicker(min(lookInterval, k.every/8))
	defer look.Stop()
	for audits, auditedAt := 0, time.Now(); ; {
		if time.Since(auditedAt) >= auditInterval {
			k.store.Audit(ctx, a.Shards, audits)
			audits, auditedAt = audits+1, time.Now()
		}
		statuses, err := k.store.Status(ctx) // intake reports outages
		for _, n := range a.Shards {
			if err == nil && statuses[n].Rebuild != nil {
				start(&rebuilding[n], "a shard's rebuild is waiting", func() error { return k.rebuild(ctx, a, n) })
			}
		}
		if err == nil && !shard.AnyRebuilding(statuses) {
			start(&saving, "cannot take a snapshot; trying again", func() error { return saver.saveDue(ctx, statuses) })
		}
		select {
		case <-ctx.Done():
			return jobs.Wait()
		case <-look.C:
		case <-k.wake:
		}
	}
}
