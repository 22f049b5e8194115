package consumer

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const (
	// A rebalance is noticed at a heartbeat, and delivery pauses until all have noticed.
	heartbeatInterval = 500 * time.Millisecond
	heartbeatTimeout  = 2 * time.Second
	outOfTouchAfter   = 3 * time.Second
)

// generation is one member's part in the group between two rebalances.
type generation struct {
	*member
	memberID   string
	id         int
	leads      bool
	subscribed []string // known to the leader only
	partitions map[string][]int
	share      share

	answered atomic.Pointer[time.Time]
}

func (g *generation) touch() { g.answered.Store(new(time.Now())) }

// InTouch implements shard.Group.
func (g *generation) InTouch() bool { return time.Since(*g.answered.Load()) < outOfTouchAfter }

// Confirm implements shard.Group with a heartbeat.
func (g *generation) Confirm(ctx context.Context) error {
	return g.ask(ctx, heartbeatTimeout, func(ctx context.Context, coordinator *kafka.Client) error {
		err := g.Kafka.Heartbeat(ctx, coordinator.Addr.String(), g.Settings.Group, g.id, g.memberID)
		if err == nil {
			g.touch()
		}
		return err
	})
}

// keepAlive calls end when the coordinator says that the generation is over.
// Silence does not end it: Redis fences a member that has been replaced, so a
// hung coordinator need not stop the work.
func (g *generation) keepAlive(ctx context.Context, end func(error)) {
	for backoff.Sleep(ctx, heartbeatInterval) {
		switch err := g.Confirm(ctx); {
		case endsGeneration(err):
			end(err)
		case err != nil && ctx.Err() == nil:
			g.Complain("the group's coordinator is not answering")(err)
		}
	}
}

func (g *generation) tenure() shard.Tenure {
	tenure := shard.Tenure{Shards: g.share.Shards, Alone: g.share.Members == 1, Group: g}
	for _, topic := range g.share.Topics {
		for partition := range topic.Partitions {
			tenure.Watched = append(tenure.Watched, shard.Watched{Source: topic.source(partition), Takeover: topic.ETF1})
		}
	}
	return tenure
}
