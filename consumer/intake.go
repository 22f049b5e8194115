package consumer

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/logging"
	"github.com/delaybridge/delaybridge/internal/metrics"
	"github.com/delaybridge/delaybridge/internal/shard"
	"github.com/delaybridge/delaybridge/internal/snapshot"
	"github.com/delaybridge/delaybridge/internal/statetopic"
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
)

var errTruncated = errors.New("a request partition was truncated")

// intake moves one generation's requests from the queue to the store.
type intake struct {
	store   *delaystore.Store
	policy  string
	metrics *metrics.Metrics
	log     logging.Logger

	gen       *generation
	fetcher   *fetchManager
	delivery  delivery
	events    eventsTopic
	snapshots *snapshot.Keeper
	ledger    ledger
	tally     *tally
	rebuild   rebuildReporter
	state     *statetopic.Topic
	copier    markCopier

	epoch    uint64
	tickedAt time.Time
	lagging  [entry.Shards][]shard.Lane // by the last tick
	lostAt   [entry.Shards]int64        // as in shard.Write
	// backlog means that the last tick left tombstones that it could have cleared.
	backlog bool
	rest    time.Duration // restExtra or 0
	// laggard is the partition with the oldest request that a full Redis has not stored, until the next restart.
	laggard *partition
	// queued means that other instances may be leaving the room in Redis to this one.
	queued bool

	commits atomic.Pointer[[]commit]
	steps   steps
	full    atomic.Bool
}

func newIntake(c *Consumer, gen *generation) *intake {
	in := &intake{
		store: c.store, policy: c.policy, metrics: c.metrics, log: c.log, gen: gen, fetcher: c.fetcher, delivery: c.delivery, events: c.events, snapshots: c.snapshots,
		state: c.member.state, ledger: newLedger(gen), tally: newTally(c.metrics), rebuild: rebuildReporter{metrics: c.metrics, log: c.log, damage: &c.damage},
	}
	c.damage.setReading(len(in.ledger.partitions) > 0)
	return in
}

func (in *intake) run(ctx context.Context) error {
	if len(in.ledger.partitions) == 0 {
		in.state.SetMarks(map[entry.Source]statetopic.Mark{}) // its shards still need their snapshots
		return nil
	}
	in.metrics.Partitions.Set(float64(len(in.ledger.partitions)))
	defer in.fetcher.reset(nil)

	err := in.persist(ctx, "waiting for the group's offsets", func() error {
		marks, err := in.gen.marks(ctx)
		for _, a := range in.ledger.partitions {
			a.adopt(marks[a.source], in.policy)
		}
		return err
	})
	for full := false; err == nil; {
		switch err = in.persist(ctx, "waiting for Redis", func() error { return in.seek(ctx) }); {
		case errors.Is(err, shard.ErrFull), err == nil && full:
			if err = in.readAhead(ctx); err != nil && !isFinal(err) && backoff.Sleep(ctx, tickInterval) {
				in.complain("waiting for Redis", err)
				err = nil // it may come back with other data
			}
		case err == nil:
			err = in.pump(ctx)
		}
		if errors.Is(err, errTruncated) {
			break // whatever else went wrong, this ledger would keep moving the shards back
		}
		if full = errors.Is(err, shard.ErrFull); full || needsSeek(err) {
			in.log.Debug("reading the checkpoints again", zap.Error(err))
			err = nil
		}
	}
	return err
}

func needsSeek(err error) bool {
	return errors.Is(err, shard.ErrMoved) || errors.Is(err, shard.ErrRebuilding)
}

// isFinal reports whether trying the same again cannot help.
func isFinal(err error) bool {
	return needsSeek(err) || errors.Is(err, shard.ErrFull) || errors.Is(err, errTruncated) || errors.Is(err, entry.ErrNewerFormat)
}

// persist repeats try through an outage. It gives up on what waiting cannot fix.
func (in *intake) persist(ctx context.Context, complaint string, try func() error) error {
	var final error
	in.steps.begin(complaint)
	err := backoff.Until(ctx, func() error {
		err := try()
		for errors.Is(err, shard.ErrOutdated) && backoff.Sleep(ctx, claimPollInterval) {
			in.steps.fail(err) // no outage: delivery is upgrading the shard
			err = try()
		}
		if isFinal(err) {
			final, err = err, nil
		}
		return err
	}, func(err error) { in.complain(complaint, err) })
	return errors.Join(final, err)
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
			batch := in.takeChunks(first)
			if err := in.save(ctx, batch); err != nil {
				return err
			}
			if slices.ContainsFunc(batch, func(c *chunk) bool { return len(c.changes) > 0 }) {
				in.rest = 0
			}
			if !in.backlog && time.Since(in.tickedAt) < tickInterval+in.rest {
				continue
			}
		}
		if err := in.persist(ctx, "waiting for Redis", func() error { return in.tick(ctx) }); err != nil {
			return err
		}
		in.leaveQueue(ctx)
		if idle.Reset(idleTickInterval + in.rest); in.backlog {
			idle.Reset(10 * time.Millisecond)
		}
	}
}

// takeChunks returns what is queued, from first on, bar that from before the last reset.
func (in *intake) takeChunks(first *chunk) []*chunk {
	return slices.DeleteFunc(in.fetcher.queue.drain(first), func(c *chunk) bool { return c.epoch != in.epoch })
}

// tick moves the shards that writes have not, and learns what they have finished.
func (in *intake) tick(ctx context.Context) error {
	partitions := slices.DeleteFunc(slices.Clone(in.ledger.partitions), func(a *partitionState) bool { return !a.settled.Known })
	if len(partitions) == 0 {
		return nil
	}
	ticks := make([]shard.Tick, entry.Shards)
	for n := range ticks {
		ticks[n] = shard.Tick{Shard: n, Moves: make([]shard.Move, len(partitions)), Inspect: in.lagging[n]}
		for i, a := range partitions {
			ticks[n].Moves[i] = a.move(n)
		}
	}
	in.store.Tick(ctx, ticks)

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
		in.rebuild.checkDamage(n, t.DamagedAt, t.Now)
		for i, a := range partitions {
			a.keeper.confirm(&ticks[n], t.Moves[i].To.Offset, a.mark.Marks, t.Moves[i].Frontier > a.storedTimes[n].Frontier)
			a.stored[n], a.storedTimes[n] = t.Moves[i].To, t.Moves[i].Times
		}
		in.lagging[n] = in.lagging[n][:0]
		for _, lane := range t.Lagging {
			in.lagging[n] = append(in.lagging[n], lane.Lane)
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

	for _, a := range partitions {
		a.mark.Marks, a.mark.Snapshots = a.keeper.advance(a.mark.Marks), cmp.Or(in.state.SnapshotsIn(), a.mark.Snapshots)
		a.keeper.passed(a.settled)
		in.metrics.ConsumerLag.WithLabelValues(a.labels()...).Set(float64(a.lag))
	}
	in.tickedAt = time.Now()
	in.steps.start()
	in.commits.Store(new(in.ledger.commits()))
	if in.copier.update(ticks, partitions) {
		in.state.SetMarks(in.copier.copies)
	}
	if in.full.Load() {
		tombstones = 0 // reading ahead stores none
	}
	in.fetcher.skew.update(horizon, tombstones)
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
			in.log.Complain("cannot commit offsets; nothing is lost, but a rebuild would repeat more")(err)
		}
	}
}

// close commits the final state. run must have returned.
func (in *intake) close(ctx context.Context) {
	brief, cancel := context.WithTimeout(ctx, farewellTimeout/2)
	defer cancel()
	_ = in.tick(brief) // without it, the mark is a moment older
	in.commit(ctx)
	in.metrics.ConsumerLag.Reset()
	in.metrics.Partitions.Set(0)
	in.metrics.Rebuilding.Set(0)
}
