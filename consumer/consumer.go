package consumer

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/identity"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/logging"
	"github.com/delaybridge/delaybridge/internal/metrics"
	"github.com/delaybridge/delaybridge/internal/settings"
	"github.com/delaybridge/delaybridge/internal/shard"
	"github.com/delaybridge/delaybridge/internal/snapshot"
	"github.com/delaybridge/delaybridge/internal/statetopic"
)

// farewellTimeout bounds each courtesy call at the end of a generation. Failing
// one loses nothing. Under a request quota, each step of a new connection takes a second.
const farewellTimeout = 4 * time.Second

// delivery is the other half of the bridge, which runs within each generation.
type delivery interface {
	// Run returns once ctx has ended and nothing is in flight.
	Run(ctx context.Context, assignment shard.Assignment) error
	// Arrived tells of a schedule that has just been stored. A fireAt of 0 has the shard read at once.
	Arrived(shard int, fireAt int64)
}

// eventsTopic says whether to store notes for events, and hears of those that a full Redis had no room for.
type eventsTopic interface {
	Name() string
	On() bool
	DropNotes(count int)
}

// Consumer is one member of the consumer group.
type Consumer struct {
	store     *delaystore.Store
	delivery  delivery
	events    eventsTopic
	snapshots *snapshot.Keeper
	policy    string // a digest of the settings that deny targets
	metrics   *metrics.Metrics
	log       logging.Logger

	member  *member
	view    *topicView
	fetcher *fetchManager
	damage  knownDamage
	current atomic.Pointer[intake]
	// joinFailure is why the last join failed, until one succeeds.
	joinFailure atomic.Pointer[error]
}

// New returns a consumer that has not joined yet.
func New(s settings.Settings, kafka *kafkaio.Client, store *delaystore.Store, state *statetopic.Topic, self *identity.Instance, d delivery, events eventsTopic, m *metrics.Metrics, log logging.Logger) *Consumer {
	view := newTopicView(kafka, log)
	checkTarget := func(target string) error {
		if target == events.Name() { // Redis may remember a name that the settings no longer give
			return settings.DenyEventsTopic(target)
		}
		return state.CheckTarget(target)
	}
	return &Consumer{
		store: store, delivery: d, events: events, snapshots: snapshot.New(s, kafka, store, state, m, log), policy: policyOf(s), metrics: m, log: log, view: view,
		member: &member{kafka: kafka, store: store, state: state, settings: s, identity: self, log: log},
		fetcher: &fetchManager{
			kafka: kafka, view: view, queue: newQueue(m), now: store.Now, metrics: m, log: log,
			tombstoneTTL: s.TombstoneTTL, checkTarget: checkTarget,
		},
	}
}

// Run serves one generation after another until ctx ends. It fails only on a
// bad setting or on data from a newer release.
func (c *Consumer) Run(ctx context.Context) error {
	if err := c.member.identity.StandBy(ctx); err != nil {
		return err
	}
	defer c.upgradeEarly(ctx)()
	// Heartbeats outlast ctx, so that the shards are not given to another
	// instance while deliveries are still in flight here.
	life, endLife := context.WithCancel(context.WithoutCancel(ctx))
	var background sync.WaitGroup
	defer background.Wait()
	defer endLife()
	background.Go(func() { c.member.keepInTouch(life) })
	background.Go(func() { c.watchMembers(life) })
	defer c.member.leave(ctx)
	c.fetcher.start(ctx)
	defer c.fetcher.stop()

	for failures := 0; ctx.Err() == nil; {
		c.member.state.SetMarks(nil) // they may be another member's from here on
		gen, err := c.join(ctx)
		if err == nil {
			c.joinFailure.Store(nil)
			failures, err = 0, c.admit(ctx, gen)
		}
		if err == nil {
			err = c.serve(ctx, gen)
		}
		if identity.IsFinal(err) {
			return err
		}
		switch {
		case ctx.Err() != nil:
		case gen != nil:
			c.log.Info("rejoining the consumer group", zap.String("reason", err.Error()))
		default:
			failures++
			c.joinFailure.Store(&err)
			c.log.Sampled.Warn("waiting to join the consumer group", zap.Error(err))
			backoff.Sleep(ctx, min(backoff.After(failures), time.Second))
		}
	}
	return nil
}

// serve returns why the generation ended.
func (c *Consumer) serve(ctx context.Context, gen *generation) error {
	in := newIntake(c, gen)
	c.current.Store(in)
	defer c.current.Store(nil)
	c.log.Info("joined the consumer group", zap.Int("generation", gen.id), zap.Int("instances", gen.share.Members),
		zap.Int("partitions", len(in.ledger.partitions)), zap.Ints("shards", gen.share.Shards))
	c.metrics.Generations.Inc()

	work, done := c.member.begin(ctx, gen)
	defer done()
	parts, work := errgroup.WithContext(work)
	parts.Go(func() error { return c.view.watch(work, gen) })
	parts.Go(func() error { return in.run(work) })
	parts.Go(func() error { return in.commitRegularly(work) })
	parts.Go(func() error { return c.delivery.Run(work, gen.assignment()) })
	parts.Go(func() error { return c.snapshots.Run(work, gen.assignment()) })
	err := parts.Wait()

	// The last commit comes after delivery has drained, so that its mark covers all that was done.
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewellTimeout)
	defer cancel()
	in.close(last)
	if err != nil && !errors.Is(err, context.Canceled) {
		return err
	}
	return context.Cause(work)
}

// Ready says why the consumer is not storing requests, or returns nil.
func (c *Consumer) Ready() error {
	in, failure := c.current.Load(), c.joinFailure.Load()
	switch {
	case in == nil && failure != nil:
		return fmt.Errorf("joining the consumer group: %w", *failure)
	case in == nil:
		return errors.New("joining the consumer group")
	case !in.gen.InTouch():
		return errors.New("the group's coordinator is not answering")
	case len(in.gen.share.Topics) == 0:
		return errors.New("no request topic exists")
	}
	if err := in.health(); err != nil {
		return fmt.Errorf("intake: %w", err)
	}
	return nil
}
