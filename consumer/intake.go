package consumer

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/instance"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const (
	// A tick follows the first batch after tickInterval, or comes alone after
	// idleTickInterval. With fetchWait, these keep a frontier under a second old.
	tickInterval     = 200 * time.Millisecond
	idleTickInterval = 300 * time.Millisecond
	// restExtra is added to both while a lone instance has nothing due for restBefore.
	restExtra         = fetchWait
	restBefore        = 2 * time.Second
	commitInterval    = time.Second
	claimPollInterval = 50 * time.Millisecond
	// desperateAfter is how long Redis stays full before tombstones that still guard something go.
	desperateAfter = 5 * time.Second
	stalledAfter   = 5 * time.Second
)

var (
	errTruncated = errors.New("a request partition was truncated")
	errNoTick    = errors.New("waiting for Redis or for the request topics")
)

// intake moves one generation's requests from the queue to the store.
type intake struct {
	*instance.Instance
	gen      *generation
	fetcher  *fetchManager
	delivery delivery
	ledger   ledger
	tally    *tally
	rebuild  rebuildReporter

	epoch    uint64
	tickedAt time.Time
	// backlog means that the last tick left tombstones that it could have cleared.
	backlog bool
	rest    time.Duration // restExtra or 0

	commits  atomic.Pointer[[]commit]
	healthAt atomic.Pointer[time.Time]
	full     atomic.Bool
}

func newIntake(c *Consumer, gen *generation) *intake {
	return &intake{
		Instance: c.bridge, gen: gen, fetcher: c.fetcher, delivery: c.delivery,
		ledger: newLedger(gen), tally: newTally(c.bridge.Metrics), rebuild: rebuildReporter{Instance: c.bridge},
	}
}

func (in *intake) run(ctx context.Context) error {
	if len(in.ledger.accounts) == 0 {
		return nil
	}
	in.Metrics.Partitions.Set(float64(len(in.ledger.accounts)))
	defer in.fetcher.reset(nil)

	err := in.persist(ctx, "waiting for the group's offsets", func() error {
		marks, err := in.gen.marks(ctx)
		for _, a := range in.ledger.accounts {
			a.adopt(marks[a.source], policyOf(in.Settings))
		}
		return err
	})
	for err == nil {
		if err = in.persist(ctx, "waiting for Redis", func() error { return in.seek(ctx) }); err == nil {
			err = in.pump(ctx)
		}
		if errors.Is(err, shard.ErrMoved) {
			in.Log.Debug("reading the checkpoints again", zap.Error(err))
			err = nil
		}
	}
	return err
}

// persist repeats try through an outage. It gives up on what waiting cannot mend.
func (in *intake) persist(ctx context.Context, complaint string, try func() error) error {
	var final error
	err := backoff.Until(ctx, func() error {
		err := try()
		if errors.Is(err, entry.ErrNewerFormat) || errors.Is(err, shard.ErrMoved) {
			final, err = err, nil
		}
		return err
	}, in.Complain(complaint))
	return errors.Join(final, err)
}

// seek restarts fetching at the lowest checkpoint of any shard.
func (in *intake) seek(ctx context.Context) error {
	statuses, err := in.Store.Status(ctx)
	for err == nil && slices.ContainsFunc(statuses, in.overlooksPartition) {
		if !backoff.Sleep(ctx, claimPollInterval) {
			return ctx.Err()
		}
		statuses, err = in.Store.Status(ctx)
	}
	if err != nil {
		return err
	}
	lost := false
	requests := make([]*fetchRequest, len(in.ledger.accounts))
	for i, a := range in.ledger.accounts {
		lost = a.load(statuses) || lost
		requests[i] = a.fetchRequest()
	}
	if lost {
		in.rebuild.begin(in.ledger)
	}
	in.epoch = in.fetcher.reset(requests)
	return nil
}

// overlooksPartition reports whether a shard has yet to be claimed with a new
// partition. Until then it would clear tombstones that the partition still needs.
// A shard that watches nothing clears nothing.
func (in *intake) overlooksPartition(status shard.Status) bool {
	watched := make(map[entry.Source]bool, len(status.Watched))
	for _, w := range status.Watched {
		watched[w.Source] = true
	}
	return len(watched) > 0 && slices.ContainsFunc(in.gen.tenure().Watched, func(w shard.Watched) bool { return !watched[w.Source] })
}

// pump stores batches until ctx ends or the checkpoints have to be read again.
func (in *intake) pump(ctx context.Context) error {
	idle := time.NewTimer(idleTickInterval)
	defer idle.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-idle.C:
		case first := <-in.fetcher.queue.chunks:
			batch := slices.DeleteFunc(in.fetcher.queue.drain(first), func(c *chunk) bool { return c.epoch != in.epoch })
			if err := in.store(ctx, batch); err != nil {
				return err
			}
			if slices.ContainsFunc(batch, func(c *chunk) bool { return len(c.changes) > 0 }) {
				in.rest = 0
			}
			if !in.backlog && time.Since(in.tickedAt) < tickInterval+in.rest {
				continue
			}
		}
		if err := in.persist(ctx, "waiting for Redis", func() error { return in.tick(ctx, shard.Expired, nil) }); err != nil {
			return err
		}
		if idle.Reset(idleTickInterval + in.rest); in.backlog {
			idle.Reset(10 * time.Millisecond)
		}
	}
}

// tick moves the shards that writes have not, and learns what they have
// finished. It moves them back only for the truncated account, which may be nil.
func (in *intake) tick(ctx context.Context, pressure shard.Pressure, truncated *account) error {
	accounts := slices.DeleteFunc(slices.Clone(in.ledger.accounts), func(a *account) bool { return !a.settled.Known })
	if len(accounts) == 0 && pressure != shard.Expired {
		accounts = in.ledger.accounts[:1] // a move from nowhere to nowhere, to carry the pressure
	}
	if len(accounts) == 0 {
		return nil
	}
	ticks := make([]shard.Tick, entry.Shards)
	for n := range ticks {
		ticks[n] = shard.Tick{Shard: n, Moves: make([]shard.Move, len(accounts))}
		for i, a := range accounts {
			ticks[n].Moves[i] = a.move(n, a == truncated)
		}
	}
	in.Store.Tick(ctx, ticks, pressure)

	var failure error
	horizon, tombstones := shard.Never, int64(0)
	if in.backlog, in.rest = false, 0; in.gen.share.Members == 1 {
		in.rest = restExtra
	}
	for n, t := range ticks {
		if t.Err != nil {
			failure = t.Err
			continue
		}
		for i, a := range accounts {
			a.stored[n], a.storedTimes[n] = t.Moves[i].To, t.Moves[i].Times
			if !a.confirmEarlier(n, t.Overdue) {
				a.confirm(n, min(t.Now, t.Earliest-1))
			}
		}
		horizon, tombstones = min(horizon, t.Horizon), tombstones+t.Tombstones
		in.backlog = in.backlog || t.Cleared >= shard.BatchLimit
		if t.Earliest < t.Now+restBefore.Milliseconds() || t.Horizon < t.Now-time.Second.Milliseconds() {
			in.rest = 0
		}
	}
	if failure != nil {
		return failure
	}

	for _, a := range accounts {
		a.advanceMark()
		in.Metrics.ConsumerLag.WithLabelValues(a.labels()...).Set(float64(a.lag))
	}
	in.tickedAt = time.Now()
	in.healthAt.Store(new(in.tickedAt))
	in.commits.Store(new(in.ledger.commits()))
	in.fetcher.pace.update(horizon, tombstones)
	in.rebuild.report(in.ledger)
	return nil
}

// commitRegularly runs apart from intake, so that a slow coordinator delays no request.
func (in *intake) commitRegularly(ctx context.Context) error {
	for backoff.Sleep(ctx, commitInterval) {
		in.commit(ctx)
	}
	return nil
}

func (in *intake) commit(ctx context.Context) {
	commits := in.commits.Swap(nil)
	if commits == nil || len(*commits) == 0 {
		return
	}
	if err := in.gen.commit(ctx, *commits); err != nil {
		in.commits.CompareAndSwap(nil, commits)
		if !endsGeneration(err) && ctx.Err() == nil {
			in.Complain("cannot commit offsets; nothing is lost, but a rebuild would repeat more")(err)
		}
	}
}

// close commits the final state. run must have returned.
func (in *intake) close(ctx context.Context) {
	brief, cancel := context.WithTimeout(ctx, farewellTimeout/2)
	defer cancel()
	_ = in.tick(brief, shard.Expired, nil) // without it, the mark is a moment older
	in.commit(ctx)
	in.Metrics.ConsumerLag.Reset()
	in.Metrics.Partitions.Set(0)
	in.Metrics.Rebuilding.Set(0)
}

func (in *intake) health() error {
	switch at := in.healthAt.Load(); {
	case len(in.ledger.accounts) == 0:
		return nil
	case in.full.Load():
		return shard.ErrFull
	case at == nil || time.Since(*at) > stalledAfter:
		return errNoTick
	}
	return nil
}
