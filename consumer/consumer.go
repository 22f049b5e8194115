// Package consumer reads requests from Kafka into the store: group membership,
// the fetch manager, the bounded queue and the ledger of offsets.
//
// It is a part of the bridge, not a library: a Consumer is made from the
// bridge's internal types.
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

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/instance"
	"github.com/delaybridge/delaybridge/internal/settings"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// farewellTimeout bounds each courtesy call at the end of a generation. Failing
// one loses nothing.
const farewellTimeout = 2 * time.Second

// delivery is the other half of the bridge, which runs within each generation.
type delivery interface {
	// Run returns once ctx has ended and nothing is in flight.
	Run(ctx context.Context, tenure shard.Tenure) error
	// Arrived tells of a schedule that has just been stored.
	Arrived(shard int, fireAt int64)
}

// Consumer is one member of the consumer group.
type Consumer struct {
	bridge   *instance.Instance
	delivery delivery
	member   member
	view     *topicView
	fetcher  *fetchManager
	current  atomic.Pointer[intake]
}

// New returns a consumer that has not joined yet.
func New(in *instance.Instance, d delivery) *Consumer {
	view := newTopicView(in)
	return &Consumer{bridge: in, delivery: d, member: member{Instance: in}, view: view, fetcher: newFetchManager(in, view)}
}

// Run serves one generation after another until ctx ends. It fails only on a
// bad setting or on data from a newer release.
func (c *Consumer) Run(ctx context.Context) error {
	defer c.member.leave(ctx)
	c.fetcher.start(ctx)
	defer c.fetcher.stop()

	for failures := 0; ctx.Err() == nil; {
		gen, err := c.member.join(ctx)
		if err == nil {
			failures, err = 0, c.serve(ctx, gen)
		}
		if settings.IsInvalid(err) || errors.Is(err, entry.ErrNewerFormat) {
			return err
		}
		switch {
		case ctx.Err() != nil:
		case gen != nil:
			c.bridge.Log.Info("rejoining the consumer group", zap.String("reason", err.Error()))
		default:
			failures++
			c.bridge.Nag.Warn("waiting to join the consumer group", zap.Error(err))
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
	c.bridge.Log.Info("joined the consumer group", zap.Int("generation", gen.id), zap.Int("instances", gen.share.Members),
		zap.Int("partitions", len(in.ledger.accounts)), zap.Ints("shards", gen.share.Shards))
	c.bridge.Metrics.Generations.Inc()

	// Heartbeats outlast the work, so that the shards are not given to another
	// instance while deliveries are still in flight here.
	work, endWork := context.WithCancelCause(ctx)
	defer endWork(nil)
	beats, stopBeats := context.WithCancel(context.WithoutCancel(ctx))
	var beating sync.WaitGroup
	defer beating.Wait()
	defer stopBeats()
	beating.Go(func() { gen.keepAlive(beats, endWork) })

	parts, work := errgroup.WithContext(work)
	parts.Go(func() error { return c.view.watch(work, gen) })
	parts.Go(func() error { return in.run(work) })
	parts.Go(func() error { return in.commitRegularly(work) })
	parts.Go(func() error { return c.delivery.Run(work, gen.tenure()) })
	err := parts.Wait()

	// The last commit comes after delivery has drained, so that its mark covers all that was done.
	last, cancel := context.WithTimeout(beats, farewellTimeout)
	defer cancel()
	in.close(last)
	if err != nil && !errors.Is(err, context.Canceled) {
		return err
	}
	return context.Cause(work)
}

// Ready says why the consumer is not storing requests, or returns nil.
func (c *Consumer) Ready() error {
	in := c.current.Load()
	switch {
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
